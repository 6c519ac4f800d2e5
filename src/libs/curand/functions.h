#pragma once

// What the rows of functions.txt may use.

#include "libs/curand/generator.h"
#include "libs/curand/sobol.h"
#include "libs/curand/tables.h"
