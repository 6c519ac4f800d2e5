#include "libs/cusolver/spectral.h"

#include <cmath>

#include "libs/maths/lapack.h"

namespace anywarp::cusolver {
namespace {

constexpr int all_values = 1001;
constexpr int by_position = 1002;
constexpr int by_value = 1003;

bool wants_vectors(int job) { return at_most(job, 1, "the job") == 1; }

// LAPACK prints a complaint about such a matrix, and may not end.
template <typename T>
bool is_finite(const T* data, const Matrix& a, char half = 'A') {
  return std::isfinite(half == 'A'
                           ? LAPACK(lange)(by_column, 'M', a.rows, a.columns, data, a.column_stride)
                           : LAPACK(lantr)(by_column, 'M', half, 'N', a.rows, a.rows, data, a.column_stride));
}

// Returns the `info` that goes with it.
template <typename T>
int spoil(T* data, const Matrix& shape) {
  for (Index column = 0; data != nullptr && column < shape.columns; ++column)
    std::fill_n(data + column * shape.column_stride, shape.rows, T(NAN));
  return 1;
}

// A batch of singular value decompositions. Vectors that are not wanted are empty.
struct Decomposition {
  char job_u, job_vt;
  Matrix a, values, u, vt;
};

void run_decompositions(Queue& queue, const Decomposition& work, int* info, Index batch) {
  require_type(work.values.type, facts(work.a.type).real);
  on_lapack(queue, work.a, [=]<typename T>(Staging& staging, T) {
    const auto& [job_u, job_vt, a, values, u, vt] = work;
    const std::vector<T*> as = staging.open<T>(Use::Change, a, batch);
    const auto ss = staging.open<RealOf<T>>(Use::Write, values, batch);
    const std::vector<T*> us = staging.open<T>(Use::Write, u, batch);
    const std::vector<T*> vts = staging.open<T>(Use::Write, vt, batch);
    for_each_with_info(staging, batch, info, [&](Index at) {
      if (!is_finite(as[at], a)) return spoil(us[at], u), spoil(vts[at], vt), spoil(ss[at], values);
      if (job_u == job_vt) {  // Dividing and conquering is several times as fast, but takes one job for both.
        return LAPACK(gesdd)(by_column, job_u, a.rows, a.columns, as[at], a.column_stride, ss[at], us[at],
                             u.column_stride, vts[at], vt.column_stride);
      }
      std::vector<RealOf<T>> beside(values.rows + 1);
      return LAPACK(gesvd)(by_column, job_u, job_vt, a.rows, a.columns, as[at], a.column_stride, ss[at],
                           us[at], u.column_stride, vts[at], vt.column_stride, beside.data());
    });
  });
}

void measure_residuals(Queue& queue, const Matrix& a, Matrix values, const Matrix& u, const Matrix& v,
                       Index batch, double* residuals) {
  values.columns = values.rows;
  values.column_stride = values.below = values.above = 0;
  const TemporaryMatrix images(queue, a.type, u, batch);
  const TemporaryMatrix errors(queue, a.type, values, batch);
  multiply(queue, {known(1), a, v, {}, images.matrix, batch});
  assign(queue, errors.matrix, values, batch);
  multiply(queue, {known(-1), conjugated(transposed(u)), images.matrix, known(1), errors.matrix, batch});
  on_host(queue, a.type, [=, all = errors.matrix]<typename T>(Staging& staging, T) {
    std::ranges::transform(staging.open<T>(Use::Read, all, batch), residuals, [&](const T* each) {
      return LAPACK(lange)(by_column, 'F', all.rows, all.columns, each, all.column_stride);
    });
  });
  queue.wait();
}

// Moves the wanted values and vectors to the front, and returns their number.
template <typename T>
Index select(const Selection& wanted, std::pair<double, double> bounds, RealOf<T>* values, T* vectors,
             const Matrix& a) {
  Index begin = wanted.range == by_position ? wanted.first - 1 : 0;
  Index end = wanted.range == by_position ? wanted.last : a.rows;
  if (wanted.range == by_value) {
    begin = std::upper_bound(values, values + a.rows, bounds.first) - values;
    end = std::upper_bound(values, values + a.rows, bounds.second) - values;
  }
  for (Index to = 0; begin > 0 && begin + to < end; ++to) {
    values[to] = values[begin + to];
    if (vectors != nullptr)
      std::copy_n(vectors + (begin + to) * a.column_stride, a.rows, vectors + to * a.column_stride);
  }
  return end - begin;
}

std::pair<double, double> checked_bounds(const Selection& wanted, Index size) {
  required(wanted.found.as<char>());
  require(wanted.range >= all_values && wanted.range <= by_value, "there is no such range of eigenvalues");
  require(wanted.range != by_position ||
              (wanted.first >= 1 && wanted.last <= size && wanted.first <= wanted.last + (size == 0 ? 1 : 0)),
          "the positions of the eigenvalues must have 1 <= il <= iu <= n");
  if (wanted.range != by_value) return {};
  const std::pair bounds = {read_value(wanted.low).real(), read_value(wanted.high).real()};
  require(bounds.first < bounds.second, "the interval of eigenvalues is empty");
  return bounds;
}

}  // namespace

void gesvd(Solver handle, char job_u, char job_vt, const Matrix& a, Data values, Data u, Index ldu, Data vt,
           Index ldvt, int* info) {
  Queue queue = queue_of(handle);
  const Index count = std::min(a.rows, a.columns);
  const auto kept = [&](char job, Index all) {
    require(std::string_view("ASON").contains(job) && (job_u != 'O' || job_vt != 'O'),
            "a job must be A, S, N, or for one side O");
    return job == 'A' ? all : job == 'S' ? count : 0;
  };
  const Index left = kept(job_u, a.rows);
  const Index right = kept(job_vt, a.columns);
  if (left != 0) require_type(u.type, a.type);
  if (right != 0) require_type(vt.type, a.type);
  run_decompositions(queue,
                     {job_u, job_vt, a, vector(values, count),
                      left != 0 ? by_columns(u, a.rows, left, ldu) : dense({}, a.rows, 0),
                      right != 0 ? by_columns(vt, right, a.columns, ldvt) : dense({}, a.columns, 0)},
                     info, 1);
}

void decompose(Solver handle, int job, std::optional<Index> rank, const Matrix& a, Strided values, Strided u,
               Strided v, int* info, Index batch, double* residuals) {
  Queue queue = queue_of(handle);
  const Index count = std::min(a.rows, a.columns);
  require(!rank || (*rank >= 0 && *rank <= count), "the rank must lie between 0 and the shorter side");
  const bool has_vectors = wants_vectors(job);
  const auto given = [&](const Strided& side, Index rows) {
    if (has_vectors) require_type(side.data.type, a.type);
    return has_vectors ? by_columns(side.data, rows, rank.value_or(rows), side.leading, side.stride)
                       : dense({}, rows, 0);
  };
  const Matrix left = given(u, a.rows);
  const Matrix right = given(v, a.columns);
  const Matrix kept = vector(values.data, rank.value_or(count), 1, values.stride);
  const auto found = [&](Index all) { return !has_vectors ? 0 : rank ? count : all; };
  const TemporaryMatrix copy(queue, a.type, a, batch_size(batch));
  const TemporaryMatrix sizes(queue, kept.type, dense({}, count), batch);
  const TemporaryMatrix all_left(queue, a.type, dense({}, a.rows, found(a.rows)), batch);
  const TemporaryMatrix all_right(queue, a.type, dense({}, found(a.columns), a.columns), batch);
  assign(queue, copy.matrix, a, batch);
  const char letter = !has_vectors ? 'N' : rank ? 'S' : 'A';
  run_decompositions(queue, {letter, letter, copy.matrix, sizes.matrix, all_left.matrix, all_right.matrix},
                     info, batch);
  assign(queue, kept, block(sizes.matrix, 0, 0, kept.rows, 1), batch);
  if (!has_vectors) return;
  assign(queue, left, block(all_left.matrix, 0, 0, left.rows, left.columns), batch);
  assign(queue, right, block(conjugated(transposed(all_right.matrix)), 0, 0, right.rows, right.columns),
         batch);
  if (residuals != nullptr) measure_residuals(queue, a, kept, left, right, batch, residuals);
}

void eigen(Solver handle, int job, int fill_mode, const Matrix& a, Data values, int* info, Index batch,
           const std::optional<Pencil>& pencil, const std::optional<Selection>& selection) {
  Queue queue = queue_of(handle);
  const char letter = wants_vectors(job) ? 'V' : 'N';
  const char half = half_letter(fill_mode);
  require_type(values.type, facts(a.type).real);
  require(!pencil || (pencil->form >= 1 && pencil->form <= 3), "the type of problem must be 1, 2 or 3");
  const auto bounds = selection ? checked_bounds(*selection, a.rows) : std::pair<double, double>();
  on_lapack(queue, a, [=, count = batch_size(batch)]<typename T>(Staging& staging, T) {
    Matrix all = a;
    all.batch_stride = a.column_stride * a.rows;
    const std::vector<T*> as = staging.open<T>(Use::Change, all, count);
    const auto ws = staging.open<RealOf<T>>(Use::Write, dense(values, a.rows), count);
    T* const b = pencil ? staging.open<T>(Use::Change, pencil->b)[0] : nullptr;
    for_each_with_info(staging, count, info, [&](Index at) {
      if (!is_finite(as[at], a, half)) return spoil(as[at], a), spoil(ws[at], dense(values, a.rows));
      return pencil ? LAPACK_PAIR(sygvd, hegvd)(by_column, pencil->form, letter, half, a.rows, as[at],
                                                a.column_stride, b, pencil->b.column_stride, ws[at])
                    : LAPACK_PAIR(syevd, heevd)(by_column, letter, half, a.rows, as[at], a.column_stride,
                                                ws[at]);
    });
    if (!selection) return;
    const Index found = select<T>(*selection, bounds, ws[0], letter == 'V' ? as[0] : nullptr, a);
    selection->found.type == Type::I32 ? *selection->found.as<int>() = found
                                       : *selection->found.as<int64_t>() = found;
  });
  if (selection) queue.wait();
}

void geev(Solver handle, int job_left, int job_right, const Matrix& a, Data values, Data left, Index ldl,
          Data right, Index ldr, int* info) {
  Queue queue = queue_of(handle);
  const Index size = a.rows;
  const auto given = [&](int job, Data data, Index leading) {
    if (wants_vectors(job)) require_type(data.type, a.type);
    return wants_vectors(job) ? square(data, size, leading) : dense({}, size, 0);
  };
  const Matrix lefts = given(job_left, left, ldl);
  const Matrix rights = given(job_right, right, ldr);
  require_type(is_complex(a.type) ? values.type : facts(values.type).real, a.type);
  on_lapack(queue, a, [=]<typename T>(Staging& staging, T) {
    T* const matrix = staging.open<T>(Use::Change, a)[0];
    T* const ls = staging.open<T>(Use::Write, lefts)[0];
    T* const rs = staging.open<T>(Use::Write, rights)[0];
    const Index parts = is_real<T> ? 2 * size : size;
    T* const ws = staging.open(Use::Write, values.as<T>(), parts);
    if (!is_finite(matrix, a))
      return with_info(staging, info, (spoil(ls, lefts), spoil(rs, rights), spoil(ws, dense({}, parts))));
    const auto run = [&](auto... into) {
      with_info(staging, info,
                LAPACK(geev)(by_column, "NV"[job_left], "NV"[job_right], size, matrix, a.column_stride,
                             into..., ls, lefts.column_stride, rs, rights.column_stride));
    };
    if constexpr (is_real<T>) {
      // Real values have the real parts first, and then the imaginary ones.
      std::vector<T> apart(parts);
      run(apart.data(), apart.data() + size);
      for (Index at = 0; at < parts; ++at)
        ws[at] = apart[is_complex(values.type) ? at % 2 * size + at / 2 : at];
    } else {
      run(ws);
    }
  });
}

}  // namespace anywarp::cusolver
