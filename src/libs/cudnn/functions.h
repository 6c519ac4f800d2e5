#pragma once

#include "libs/cudnn/backend.h"
#include "libs/cudnn/ctc.h"
#include "libs/cudnn/legacy.h"
#include "libs/cudnn/normalisation.h"
#include "libs/cudnn/recurrent.h"
#include "libs/cudnn/sampling.h"
