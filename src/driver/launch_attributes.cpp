#include "driver/launch_attributes.h"

#include "driver/result.h"

namespace anywarp::driver {

void apply_attribute(const CUlaunchAttribute& attribute, LaunchShape& shape) {
  const char* feature = nullptr;
  switch (attribute.id) {
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE: shape.is_cooperative = attribute.value.cooperative != 0; break;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION: {
      const auto& cluster = attribute.value.clusterDim;
      if (cluster.x > 1 || cluster.y > 1 || cluster.z > 1) feature = "clusters";
      break;
    }
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
    case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT: feature = "events that a kernel node records"; break;
    case CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE:
      if (attribute.value.deviceUpdatableKernelNode.deviceUpdatable != 0)
        feature = "nodes that a device updates";
      break;
    case CU_LAUNCH_ATTRIBUTE_IGNORE:
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
    case CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING: break;
    default:
      refuse(CUDA_ERROR_INVALID_VALUE, "{} is not an attribute of a launch. Remove it.",
             static_cast<int>(attribute.id));
  }
  if (feature != nullptr)
    refuse(CUDA_ERROR_NOT_SUPPORTED, "{} are not supported. Launch without that attribute.", feature);
}

}  // namespace anywarp::driver
