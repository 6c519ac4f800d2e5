#pragma once

// What the rows of functions.txt may use.

#include <cusolverDn.h>

#include "libs/cusolver/linear.h"
#include "libs/cusolver/orthogonal.h"
#include "libs/cusolver/spectral.h"
