"""The measurements of the Vulkan device that compile kernels without running them."""
