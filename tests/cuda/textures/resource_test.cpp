// What lies behind a texture: memory, arrays and their copies, objects and references.

#include <bit>
#include <numeric>
#include <set>

#include "cuda/api/fixture.h"
#include "cuda/textures/kernels.h"
#include "cuda/textures/model.h"

namespace texture_test {
namespace {

using namespace cuda_test;
using testing::ElementsAre;

class Resources : public InContext {
 protected:
  static CUDA_RESOURCE_DESC linear_memory(CUdeviceptr address, size_t count) {
    return {.resType = CU_RESOURCE_TYPE_LINEAR,
            .res = {.linear = {address, CU_AD_FORMAT_UNSIGNED_INT32, 1, 4 * count}}};
  }

  static CUtexObject texture_of(const CUDA_RESOURCE_DESC& resource) {
    const CUDA_TEXTURE_DESC sampling{};
    CUtexObject texture = 0;
    check(cuTexObjectCreate(&texture, &resource, &sampling, nullptr));
    return texture;
  }

  Runner runner;
};
using AnywarpResources = Resources;

TEST(Runtime, SamplesPitchedAndLinearMemoryIntoASurface) {
  constexpr int width = 77;
  constexpr int height = 6;
  std::vector<float> pixels(width * height);
  for (size_t i = 0; i < pixels.size(); ++i) pixels[i] = static_cast<float>(i * i % 101);
  std::vector<short> row(50);
  std::iota(row.begin(), row.end(), -20);
  const DeviceArray<short> device_row(row);

  const cudaChannelFormatDesc floats = {32, 0, 0, 0, cudaChannelFormatKindFloat};
  cudaResourceDesc image = {.resType = cudaResourceTypePitch2D,
                            .res = {.pitch2D = {nullptr, floats, width, height}}};
  auto& pitched = image.res.pitch2D;
  check(cudaMallocPitch(&pitched.devPtr, &pitched.pitchInBytes, 4 * width, height));
  check(cudaMemcpy2D(pitched.devPtr, pitched.pitchInBytes, pixels.data(), 4 * width, 4 * width, height,
                     cudaMemcpyDefault));
  const cudaResourceDesc line = {
      .resType = cudaResourceTypeLinear,
      .res = {.linear = {device_row.data(), {16, 0, 0, 0, cudaChannelFormatKindSigned}, device_row.bytes()}}};
  cudaResourceDesc out = {.resType = cudaResourceTypeArray};
  check(cudaMallocArray(&out.res.array.array, &floats, width, height, cudaArraySurfaceLoadStore));

  const cudaTextureDesc blended = {.filterMode = cudaFilterModeLinear};
  const cudaTextureDesc plain{};
  cudaTextureObject_t textures[2] = {};
  cudaSurfaceObject_t surface = 0;
  check(cudaCreateTextureObject(&textures[0], &image, &blended, nullptr));
  check(cudaCreateTextureObject(&textures[1], &line, &plain, nullptr));
  check(cudaCreateSurfaceObject(&surface, &out));
  shift_and_add(surface, textures[0], textures[1], width, height);
  std::vector<float> result(pixels.size());
  check(cudaMemcpy2DFromArray(result.data(), 4 * width, out.res.array.array, 0, 0, 4 * width, height,
                              cudaMemcpyDeviceToHost));
  for (int i = 0; i < width * height; ++i) {
    const int x = i % width;
    ASSERT_EQ(result[i], (pixels[i] + pixels[x + 1 < width ? i + 1 : i]) / 2 + (x < 50 ? row[x] : 0)) << i;
  }

  cudaResourceDesc described{};
  check(cudaGetTextureObjectResourceDesc(&described, textures[0]));
  EXPECT_EQ(described.res.pitch2D.devPtr, pitched.devPtr);
  for (const cudaTextureObject_t texture : textures) check(cudaDestroyTextureObject(texture));
  check(cudaDestroySurfaceObject(surface));
  check(cudaFreeArray(out.res.array.array));
  check(cudaFree(pitched.devPtr));
}

TEST_F(Resources, LinearMemoryIsZeroBeyondItsEnds) {
  const CUtexObject texture = texture_of(linear_memory(upload<unsigned>({5, 6, 7, 8}), 3));
  const auto outputs = runner.run("tex.1d.v4.u32.s32 {d0, a1, a2, a3}, [h, {a0}];", texture,
                                  {{~0U}, {0}, {2}, {3}, {1U << 31}});
  EXPECT_THAT(outputs, ElementsAre(Outputs{0}, Outputs{5}, Outputs{7}, Outputs{0}, Outputs{0}));
}

TEST_F(Resources, LinearMemoryMayCrossMappings) {
  if (!has(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED)) GTEST_SKIP();
  constexpr size_t piece = 2 << 20;
  const CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                          .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUdeviceptr start = 0;
  check(cuMemAddressReserve(&start, 2 * piece, 0, 0, 0));
  for (const CUdeviceptr address : {start, start + piece}) {
    CUmemGenericAllocationHandle handle = 0;
    check(cuMemCreate(&handle, piece, &properties, 0));
    check(cuMemMap(address, piece, 0, handle, 0));
    check(cuMemRelease(handle));
  }
  check(cuMemSetAccess(start, 2 * piece, &access, 1));
  check(cuMemsetD32(start, 5, piece / 4));
  check(cuMemsetD32(start + piece, 6, piece / 4));
  const auto outputs =
      runner.run("tex.1d.v4.u32.s32 {d0, a1, a2, a3}, [h, {a0}];",
                 texture_of(linear_memory(start, piece / 2)), {{piece / 4 - 1}, {piece / 4}});
  EXPECT_THAT(outputs, ElementsAre(Outputs{5}, Outputs{6}));
  check(cuMemUnmap(start, 2 * piece));
  check(cuMemAddressFree(start, 2 * piece));
}

TEST_F(Resources, CopiesABoxBetweenArrays) {
  const Picture from(byte4, {9, 5, 4});
  const Picture to(byte4, {20, 3, 3});
  const CUDA_MEMCPY3D copy = {.srcXInBytes = 8,
                              .srcY = 3,
                              .srcZ = 1,
                              .srcMemoryType = CU_MEMORYTYPE_ARRAY,
                              .srcArray = from.levels[0].array,
                              .dstXInBytes = 60,
                              .dstY = 1,
                              .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                              .dstArray = to.levels[0].array,
                              .WidthInBytes = 20,
                              .Height = 2,
                              .Depth = 3};
  check(cuMemcpy3DAsync(&copy, nullptr));
  std::vector<uint8_t> expected = to.levels[0].bytes;
  for (int z = 0; z < 3; ++z) {
    for (int y = 0; y < 2; ++y) {
      std::copy_n(&from.levels[0].bytes[((z + 1) * 5 + y + 3) * 36 + 8], 20,
                  &expected[(z * 3 + y + 1) * 80 + 60]);
    }
  }
  EXPECT_EQ(to.download(), expected);
}

TEST_F(Resources, CopiesPartsOfARow) {
  CUarray first = Picture(unsigned1, {8}).levels[0].array;
  CUarray second = Picture(unsigned1, {9}).levels[0].array;
  const unsigned values[] = {1, 2, 3, 4};
  check(cuMemcpyHtoA(first, 4, values, 8));
  check(cuMemcpyHtoAAsync(first, 12, &values[2], 4, nullptr));
  check(cuMemcpyDtoA(first, 16, upload<unsigned>({9}), 4));
  check(cuMemcpyAtoA(second, 20, first, 4, 16));
  const CUdeviceptr last = zeros(1);
  check(cuMemcpyAtoD(last, second, 32, 4));
  unsigned seen[3] = {};
  check(cuMemcpyAtoHAsync(seen, second, 20, 4, nullptr));
  check(cuMemcpyAtoH(&seen[1], second, 24, 8));
  EXPECT_THAT(seen, ElementsAre(1, 2, 3));
  EXPECT_EQ(value_at(last), 9);
}

TEST_F(Resources, DescribesTheLevelsOfAMipmap) {
  const CUDA_ARRAY3D_DESCRIPTOR whole = {20, 3, 40, CU_AD_FORMAT_HALF, 2, CUDA_ARRAY3D_LAYERED};
  CUmipmappedArray array = nullptr;
  check(cuMipmappedArrayCreate(&array, &whole, 99));
  CUarray level = nullptr;
  EXPECT_EQ(cuMipmappedArrayGetLevel(&level, array, 6), CUDA_ERROR_INVALID_VALUE);
  check(cuMipmappedArrayGetLevel(&level, array, 2));
  CUDA_ARRAY3D_DESCRIPTOR part = {.Format = CU_AD_FORMAT_FLOAT};
  check(cuArray3DGetDescriptor(&part, level));
  EXPECT_THAT(part, testing::FieldsAre(5, 1, 40, CU_AD_FORMAT_HALF, 2, CUDA_ARRAY3D_LAYERED));
  check(cuMipmappedArrayDestroy(array));
}

TEST_F(AnywarpResources, AQueuedLaunchOutlivesItsObject) {
  const std::string text = "tex.1d.v4.u32.s32 {d0, d1, d2, d3}, [h, {a0}];";
  const CUDA_RESOURCE_DESC other = linear_memory(upload<unsigned>({1}), 1);
  CUtexObject texture = texture_of(linear_memory(upload<unsigned>({42}), 1));
  CUdeviceptr in = zeros(16);
  CUdeviceptr out = zeros(4);
  unsigned count = 1;
  void* parameters[] = {&texture, &in, &out, &count};
  CUfunction function = nullptr;
  check(cuModuleGetFunction(&function, runner.module(text, Passing::Argument), "run"));
  {
    CUstream stream = make_stream();
    const Gate gate(stream);
    check(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, parameters, nullptr));
    check(cuTexObjectDestroy(texture));
    for (int i = 0; i < 300; ++i) check(cuTexObjectDestroy(texture_of(other)));
  }
  EXPECT_EQ(value_at(out), 42);

  // An idle context uses the same memory again.
  check(cuCtxSynchronize());
  std::set<CUtexObject> handles;
  for (int i = 0; i < 600; ++i) {
    texture = texture_of(other);
    handles.insert(texture);
    check(cuTexObjectDestroy(texture));
  }
  EXPECT_LT(handles.size(), 600);
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

TEST_F(AnywarpResources, ReferencesAreBoundAndBoundAgain) {
  const std::string text = R"(
    tex.2d.v4.f32.f32 {d0, a4, a5, a6}, [image, {a0, a1}];
    mov.u64 h, line; tex.1d.v4.u32.s32 {d1, a4, a5, a6}, [h, {a2}];
    suld.b.1d.b32.zero d2, [canvas, {4}];)";
  CUmodule module = runner.module(
      text, Passing::Argument,
      ".global .texref image; .global .texref line; .global .surfref canvas; .global .u64 plain;");
  const auto run = [&] {
    return runner.run(text, 0, {{std::bit_cast<uint32_t>(1.3125F), std::bit_cast<uint32_t>(0.5F), 3}},
                      Passing::Argument)[0];
  };
  EXPECT_THAT(run(), ElementsAre(0, 0, 0, 0));

  CUtexref image = nullptr;
  CUtexref line = nullptr;
  CUsurfref canvas = nullptr;
  EXPECT_EQ(cuModuleGetTexRef(&image, module, "plain"), CUDA_ERROR_NOT_FOUND);
  EXPECT_EQ(cuModuleGetTexRef(&image, module, "canvas"), CUDA_ERROR_NOT_FOUND);
  check(cuModuleGetTexRef(&image, module, "image"));
  check(cuModuleGetTexRef(&line, module, "line"));
  check(cuModuleGetSurfRef(&canvas, module, "canvas"));

  const Picture picture(float1, {6, 4});
  const Picture row(unsigned1, {3, 0, 0, CUDA_ARRAY3D_SURFACE_LDST});
  check(cuTexRefSetArray(image, picture.levels[0].array, CU_TRSA_OVERRIDE_FORMAT));
  check(cuTexRefSetFilterMode(image, CU_TR_FILTER_MODE_LINEAR));
  check(cuTexRefSetFlags(image, CU_TRSF_NORMALIZED_COORDINATES));
  check(cuTexRefSetAddressMode(image, 0, CU_TR_ADDRESS_MODE_MIRROR));
  size_t offset = 0;
  check(cuTexRefSetAddress(&offset, line, upload<uint16_t>({10, 11, 12, 13, 14}) + 4, 6));
  check(cuTexRefSetFormat(line, CU_AD_FORMAT_UNSIGNED_INT16, 1));
  check(cuTexRefSetFlags(line, CU_TRSF_READ_AS_INTEGER));
  check(cuSurfRefSetArray(canvas, row.levels[0].array, 0));
  const Model model{picture,
                    {{CU_TR_ADDRESS_MODE_MIRROR}, CU_TR_FILTER_MODE_LINEAR, CU_TRSF_NORMALIZED_COORDINATES}};
  const Outputs bound = run();
  EXPECT_NEAR(std::bit_cast<float>(bound[0]), model.sample({{1.3125, 0.5}})[0], 1e-6);
  EXPECT_EQ(offset, 4);
  EXPECT_EQ(bound[1], 13);
  EXPECT_EQ(bound[2], Model{row}.texel(0, 1, 0, 0)[0]);

  CUtexref again = nullptr;
  CUarray array = nullptr;
  check(cuModuleGetTexRef(&again, module, "image"));
  check(cuTexRefGetArray(&array, again));
  check(cuArrayDestroy(array));
  check(cuTexRefSetFlags(image, 0));
  check(cuTexRefSetFilterMode(image, CU_TR_FILTER_MODE_POINT));
  const CUDA_ARRAY_DESCRIPTOR pitched = {2, 1, CU_AD_FORMAT_FLOAT, 1};
  check(cuTexRefSetAddress2D(image, &pitched, upload<float>({3, 4}), 256));
  EXPECT_EQ(std::bit_cast<float>(run()[0]), 4);
}

#pragma GCC diagnostic pop

TEST_F(AnywarpResources, RefusesBadArrays) {
  const auto refuses = [](CUresult result, const char* words, CUDA_ARRAY3D_DESCRIPTOR description) {
    CUarray array = nullptr;
    expect_refusal(result, words, [&] { return cuArray3DCreate(&array, &description); });
  };
  int widest = 0;
  check(cuDeviceGetAttribute(&widest, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH, 0));
  const Picture largest(byte1, {static_cast<size_t>(widest)});
  refuses(CUDA_ERROR_INVALID_VALUE, "at most 131072 x 0", {widest + 1UL, 0, 0, CU_AD_FORMAT_FLOAT, 1});
  refuses(CUDA_ERROR_INVALID_VALUE, "cannot be 4 x 0 x 4", {4, 0, 4, CU_AD_FORMAT_FLOAT, 1});
  refuses(CUDA_ERROR_INVALID_VALUE, "3 channels", {4, 4, 0, CU_AD_FORMAT_FLOAT, 3});
  refuses(CUDA_ERROR_INVALID_VALUE, "square", {4, 5, 6, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_CUBEMAP});
  refuses(CUDA_ERROR_OUT_OF_MEMORY, "2^32", {131072, 65536, 0, CU_AD_FORMAT_UNSIGNED_INT8, 1});
  refuses(CUDA_ERROR_NOT_SUPPORTED, "block-compressed", {4, 4, 0, CU_AD_FORMAT_BC1_UNORM, 4});
  refuses(CUDA_ERROR_NOT_SUPPORTED, "sparse", {4, 4, 0, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_SPARSE});

  const Picture small(byte1, {5, 2, 0, 0, 2});
  expect_refusal(CUDA_ERROR_INVALID_VALUE, "do not fit",
                 [&] { return cuMemcpyHtoA(small.levels[0].array, 2, "abcd", 4); });
  expect_refusal(CUDA_ERROR_INVALID_VALUE, "a level", [&] { return cuArrayDestroy(small.levels[1].array); });
}

TEST_F(AnywarpResources, RefusesBadObjects) {
  const auto refuses = [](const char* words, const CUDA_RESOURCE_DESC& resource,
                          CUDA_TEXTURE_DESC sampling = {}, const CUDA_RESOURCE_VIEW_DESC* view = nullptr) {
    CUtexObject texture = 0;
    expect_refusal(CUDA_ERROR_INVALID_VALUE, words,
                   [&] { return cuTexObjectCreate(&texture, &resource, &sampling, view); });
  };
  const CUdeviceptr memory = zeros(100);
  const auto pitched = [&](size_t height, size_t pitch) {
    return CUDA_RESOURCE_DESC{.resType = CU_RESOURCE_TYPE_PITCH2D,
                              .res = {.pitch2D = {memory, CU_AD_FORMAT_FLOAT, 1, 10, height, pitch}}};
  };
  refuses("aligned pointer", linear_memory(memory + 2, 4));
  refuses("live allocation", linear_memory(256, 4));
  refuses("do not fit", pitched(3, 256));
  refuses("a pitch of 32", pitched(2, 32));
  refuses("CU_TRSF", pitched(2, 256), {.flags = 0x1000});
  const CUDA_RESOURCE_VIEW_DESC view = {CU_RES_VIEW_FORMAT_FLOAT_1X32, 4, 4, 0, 0, 1};
  refuses("no levels 0 to 1", Picture(byte4, {4, 4}).resource, {}, &view);
  refuses("size of its texels", Picture(byte1, {4, 4}).resource, {}, &view);

  const CUtexObject texture = texture_of(pitched(2, 256));
  expect_refusal(CUDA_ERROR_INVALID_VALUE, "live surface", [&] { return cuSurfObjectDestroy(texture); });
  CUarray array = Picture(byte1, {4}).levels[0].array;
  check(cuCtxDestroy(context));
  check(cuCtxCreate(&context, nullptr, 0, 0));
  expect_refusal(CUDA_ERROR_INVALID_VALUE, "live texture", [&] { return cuTexObjectDestroy(texture); });
  expect_refusal(CUDA_ERROR_INVALID_HANDLE, "live array", [&] { return cuArrayDestroy(array); });
}

}  // namespace
}  // namespace texture_test
