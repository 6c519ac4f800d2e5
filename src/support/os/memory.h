#pragma once

#include <cstddef>
#include <cstdint>

namespace anywarp::os {

size_t page_size();
uint64_t physical_memory_bytes();
uint64_t available_memory_bytes();  // What could be allocated now without swapping.

// Below, a size is rounded up to whole pages, and an address is the start of a page.

// Addresses that nothing else will be given, with no memory behind them: any access faults.
// `alignment` is a power of two. Throws Error(OutOfMemory).
void* reserve_address_space(size_t bytes, size_t alignment = 1);
// Takes exactly what was reserved or allocated, and frees any memory behind it.
void release_address_space(void* address, size_t bytes) noexcept;

// Puts zeroed, writable memory behind part of a reservation. Throws Error(OutOfMemory).
void commit_pages(void* address, size_t bytes);
// Frees the memory and keeps the addresses reserved.
void decommit_pages(void* address, size_t bytes) noexcept;

// A hint, which serves the parts of the range that are aligned to this size.
inline constexpr size_t huge_page_size = size_t{2} << 20;
void advise_huge_pages(void* address, size_t bytes) noexcept;

// How many of the `bytes` from any address on can be read without a fault. Takes a system call a page.
size_t readable_bytes(const void* address, size_t bytes);

}  // namespace anywarp::os
