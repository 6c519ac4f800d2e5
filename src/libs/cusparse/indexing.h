#pragma once

#include "libs/cusparse/descriptors.h"

// Conversions and sorts, and the scans and copies that they are made of.

namespace anywarp::cusparse {

struct Positions {
  std::vector<Index> rows;
  std::vector<Index> columns;
};

// Of each entry of a square matrix, checked, and counting from 0. It waits.
Positions read_positions(Queue& queue, const Sparse& sparse);

// Without a source, the identity.
void copy_indices(Queue& queue, Indices to, Indices from, Index count);
// Stores what precedes each of `count` numbers, and then their total.
void scan(Queue& queue, Indices to, Indices from, Index count);
void take(Queue& queue, void* to, Data from, const Index* order, Index count);
// Stores a number of the device's where the handle's pointer mode says.
void give_count(Context handle, Queue& queue, int* result, const Index* count);

void identity(Context handle, Index count, int* permutation);
void list_lines(Context handle, const int* starts, Index count, Index lines, int* result, int base);
void find_starts(Context handle, const int* of_entries, Index count, Index lines, int* starts, int base);
// In place. The permutation, which may be null, is rearranged as the entries are.
void sort_entries(Context handle, const Sparse& sparse, int* permutation);
void transpose(Context handle, Index m, Index n, Index count, const void* values, const int* starts,
               const int* places, void* new_values, int* new_starts, int* new_places, cudaDataType type,
               int action, int base);

}  // namespace anywarp::cusparse
