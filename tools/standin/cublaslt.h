// The stand-in for cuBLASLt, which is the same file as libcuda under another name. libcuda.cc
// includes it last. It multiplies column-major matrices as cublasLt.h describes, and counts
// "products". It is stricter than the library: whatever could cost precision is a misuse.
#include <cublasLt.h>

struct cublasLtContext {};

namespace {

struct Layout {
  cudaDataType type;
  int64_t rows, columns, pitch;
  int32_t count = 1;
  int64_t stride = 0;

  size_t size() const { return type == CUDA_R_32F ? 4 : 2; }
  size_t bytes() const { return ((count - 1) * stride + (columns - 1) * pitch + rows) * size(); }
  char* at(const void* matrix, int64_t batch, int64_t row, int64_t column) const {
    return static_cast<char*>(const_cast<void*>(matrix)) + (batch * stride + column * pitch + row) * size();
  }
};

struct Operation {
  int32_t transposed[2] = {CUBLAS_OP_N, CUBLAS_OP_N};
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;
};

struct Preference {
  uint64_t workspace = 0;
  uint32_t schemes = CUBLASLT_REDUCTION_SCHEME_MASK;
  uint32_t align[4] = {256, 256, 256, 256};
};

template <class Body>
cublasStatus_t libraryCall(const char* name, Body body) {
  return inContext(name, body) == CUDA_SUCCESS ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED;
}

// Descriptors need no context.
template <class Body>
cublasStatus_t hostCall(const char* name, Body body) {
  return call(name, body) == CUDA_SUCCESS ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

void insist(bool ok, const char* rule) { require(ok, CUDA_ERROR_INVALID_VALUE, rule); }

template <class T, class Opaque>
T& as(Opaque* descriptor) {
  static_assert(sizeof(T) <= sizeof(Opaque));
  return *static_cast<T*>(static_cast<void*>(descriptor));
}

template <class T, class Opaque>
void initialise(Opaque* descriptor, size_t size, T value) {
  insist(size >= sizeof(Opaque), "a descriptor is too small");
  as<T>(descriptor) = value;
}

template <class T>
void assign(T& field, const void* value, size_t size) {
  insist(size == sizeof field, "an attribute has the wrong size");
  std::memcpy(&field, value, size);
}

double valueAt(const char* at, cudaDataType type) {
  if (type == CUDA_R_32F) return *reinterpret_cast<const float*>(at);
  return widen(*reinterpret_cast<const uint16_t*>(at), type == CUDA_R_16BF);
}

void multiply(const Operation& op, const void* a, const Layout& first, const void* b, const Layout& second, void* d, const Layout& out) {
  reach(CUdeviceptr(a), first.bytes()), reach(CUdeviceptr(b), second.bytes()), reach(CUdeviceptr(d), out.bytes());
  const bool turned[] = {op.transposed[0] == CUBLAS_OP_T, op.transposed[1] == CUBLAS_OP_T};
  const auto factor = [&, coarse = settings["tf32"]](const char* at) -> double {
    const float x = valueAt(at, out.type);
    return coarse ? __builtin_bit_cast(float, __builtin_bit_cast(uint32_t, x) & ~0x1fffu) : x;
  };
  for (int64_t n = 0; n < out.count; n++) {
    for (int64_t j = 0; j < out.columns; j++) {
      for (int64_t i = 0; i < out.rows; i++) {
        double sum = op.epilogue == CUBLASLT_EPILOGUE_BIAS ? valueAt(out.at(op.bias, 0, i, 0), out.type) : 0;
        for (int64_t k = 0; k < (turned[0] ? first.rows : first.columns); k++) {
          sum += factor(turned[0] ? first.at(a, n, k, i) : first.at(a, n, i, k)) * factor(turned[1] ? second.at(b, n, j, k) : second.at(b, n, k, j));
        }
        const uint32_t bits = out.type == CUDA_R_32F ? __builtin_bit_cast(uint32_t, float(sum)) : narrow(sum, out.type == CUDA_R_16BF);
        std::memcpy(out.at(d, n, i, j), &bits, out.size());
      }
    }
  }
}

}  // namespace

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  return libraryCall(__func__, [&] { *handle = adopt(new cublasLtContext, Kind::library); });
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) {
  return libraryCall(__func__, [&] {
    forget(&use(handle, Kind::library));
    delete handle;
  });
}

cublasStatus_t cublasLtMatrixLayoutInit_internal(cublasLtMatrixLayout_t layout, size_t size, cudaDataType type, uint64_t rows, uint64_t columns, int64_t pitch) {
  return hostCall(__func__, [&] {
    insist(type == CUDA_R_32F || type == CUDA_R_16F || type == CUDA_R_16BF, "the stand-in does not have that type");
    insist(rows > 0 && columns > 0 && pitch >= int64_t(rows), "a leading dimension is less than the rows");
    initialise(layout, size, Layout{type, int64_t(rows), int64_t(columns), pitch});
  });
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t attribute, const void* value, size_t size) {
  return hostCall(__func__, [&] {
    if (attribute == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT) return assign(as<Layout>(layout).count, value, size);
    insist(attribute == CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, "the stand-in does not have that attribute");
    assign(as<Layout>(layout).stride, value, size);
  });
}

cublasStatus_t cublasLtMatmulDescInit_internal(cublasLtMatmulDesc_t operation, size_t size, cublasComputeType_t compute, cudaDataType_t scale) {
  return hostCall(__func__, [&] {
    insist(compute == CUBLAS_COMPUTE_32F && scale == CUDA_R_32F, "a product is not computed in full F32");
    initialise(operation, size, Operation{});
  });
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t attribute, const void* value, size_t size) {
  return hostCall(__func__, [&] {
    Operation& op = as<Operation>(operation);
    if (attribute == CUBLASLT_MATMUL_DESC_TRANSA) return assign(op.transposed[0], value, size);
    if (attribute == CUBLASLT_MATMUL_DESC_TRANSB) return assign(op.transposed[1], value, size);
    if (attribute == CUBLASLT_MATMUL_DESC_EPILOGUE) return assign(op.epilogue, value, size);
    insist(attribute == CUBLASLT_MATMUL_DESC_BIAS_POINTER, "the stand-in does not have that attribute");
    assign(op.bias, value, size);
  });
}

cublasStatus_t cublasLtMatmulPreferenceInit_internal(cublasLtMatmulPreference_t preference, size_t size) {
  return hostCall(__func__, [&] { initialise(preference, size, Preference{}); });
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference, cublasLtMatmulPreferenceAttributes_t attribute, const void* value, size_t size) {
  return hostCall(__func__, [&] {
    Preference& wish = as<Preference>(preference);
    if (attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES) return assign(wish.workspace, value, size);
    if (attribute == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK) return assign(wish.schemes, value, size);
    const unsigned operand = attribute - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES;
    insist(operand < 4, "the stand-in does not have that attribute");
    assign(wish.align[operand], value, size);
  });
}

// The algorithm needs all that the preference allows.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatmulPreference_t preference, int,
                                              cublasLtMatmulHeuristicResult_t results[], int* found) {
  return libraryCall(__func__, [&] {
    use(handle, Kind::library);
    insist(as<Preference>(preference).schemes == CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE, "a sum could be kept in 16 bits");
    results[0] = {};
    as<Preference>(&results[0].algo) = as<Preference>(preference);
    *found = 1;
  });
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, const void* alpha, const void* a, cublasLtMatrixLayout_t aLayout,
                              const void* b, cublasLtMatrixLayout_t bLayout, const void* beta, const void* c, cublasLtMatrixLayout_t cLayout, void* d,
                              cublasLtMatrixLayout_t dLayout, const cublasLtMatmulAlgo_t* algorithm, void* workspace, size_t workspaceBytes, cudaStream_t stream) {
  return libraryCall(__func__, [&] {
    use(handle, Kind::library);
    const Operation op = as<Operation>(operation);
    const Layout first = as<Layout>(aLayout), second = as<Layout>(bLayout), out = as<Layout>(dLayout);
    const auto shape = [](const Layout& l, int32_t op) { return op == CUBLAS_OP_T ? std::pair(l.columns, l.rows) : std::pair(l.rows, l.columns); };
    const auto [m, k] = shape(first, op.transposed[0]);
    insist(m == out.rows && shape(second, op.transposed[1]) == std::pair(k, out.columns), "the shapes of a product do not match");
    insist(first.type == out.type && second.type == out.type && first.count == out.count && second.count == out.count, "the types or batches differ");
    insist(*static_cast<const float*>(alpha) == 1 && *static_cast<const float*>(beta) == 0 && c == d && cLayout == dLayout, "the stand-in only multiplies");

    const Preference& needs = as<const Preference>(const_cast<cublasLtMatmulAlgo_t*>(algorithm));
    const void* operands[] = {a, b, c, d};
    for (int i = 0; i < 4; i++) insist(CUdeviceptr(operands[i]) % needs.align[i] == 0, "an operand is less aligned than was promised");
    insist(workspaceBytes >= needs.workspace && CUdeviceptr(workspace) % 256 == 0, "the workspace is too small or misaligned");
    counters["products"]++;
    use(stream, Kind::stream).work.push_back([=] {
      std::memset(reach(CUdeviceptr(workspace), workspaceBytes), poison, workspaceBytes);
      return multiply(op, a, first, b, second, d, out), CUDA_SUCCESS;
    });
  });
}
