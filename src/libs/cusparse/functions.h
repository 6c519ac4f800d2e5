#pragma once

// What the rows of functions.txt may use.

#include <cusparse.h>

#include "libs/cusparse/factorisations.h"
#include "libs/cusparse/indexing.h"
#include "libs/cusparse/patterns.h"
#include "libs/cusparse/products.h"
#include "libs/cusparse/triangular.h"
