#pragma once

// What the rows of functions.txt may use.

#include <cublasXt.h>
#include <cublas_v2.h>

#include "libs/cublas/batched.h"
#include "libs/cublas/level1.h"
#include "libs/cublas/level2.h"
#include "libs/cublas/level3.h"
