// A linear layer on ggml's CPU back end, with Q4_0 weights, set up as llama.cpp does it.
#pragma once

#include <ggml-cpp.h>
#include <ggml-cpu.h>

#include <cstdint>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

#include "tilemul/view.hpp"

namespace tilemul::cli {

class GgmlLayer {
 public:
  explicit GgmlLayer(const Matrix<float>& w) : blocks_(w.rows() * ggml_row_size(GGML_TYPE_Q4_0, w.columns())) {
    const Index outputs = w.rows(), inputs = w.columns();
    ggml_log_set(
        [](ggml_log_level level, const char* text, void*) {
          if (level > GGML_LOG_LEVEL_INFO) std::fputs(text, stderr);
        },
        nullptr);
    ggml_quantize_chunk(GGML_TYPE_Q4_0, w.data(), blocks_.data(), 0, outputs, inputs, nullptr);
    // Further kinds of buffer hold weights repacked for this CPU. They come best first.
    ggml_backend_dev_t device = ggml_backend_get_device(backend_.get());
    const auto further_kinds = function<ggml_backend_dev_get_extra_bufts_t>("ggml_backend_dev_get_extra_bufts");
    for (const ggml_backend_buffer_type_t* kind = further_kinds(device);; ++kind) {
      weights_ = ggml_new_tensor_2d(context_.get(), GGML_TYPE_Q4_0, inputs, outputs);
      weight_buffer_.reset(ggml_backend_alloc_ctx_tensors_from_buft(
          context_.get(), *kind != nullptr ? *kind : ggml_backend_cpu_buffer_type()));
      if (!weight_buffer_) throw std::bad_alloc();
      if (*kind == nullptr || ggml_backend_dev_supports_op(device, product(context_.get(), 1))) break;
      ggml_reset(context_.get());
    }
    ggml_backend_tensor_set(weights_, blocks_.data(), 0, blocks_.size());
  }

  /// What this build uses. One that is built for any x86-64 has no AVX2, and is no fair peer.
  static std::string features() {
    std::string names;
    const auto list = function<ggml_backend_get_features_t>("ggml_backend_get_features");
    for (const auto* feature = list(ggml_backend_cpu_reg()); feature->name != nullptr; ++feature)
      names += std::string(" ") + feature->name;
    return names;
  }

  std::string layout() const { return ggml_backend_buffer_name(weight_buffer_.get()); }

  /// What the weights became.
  Matrix<float> unpack() const {
    Matrix<float> values(weights_->ne[1], weights_->ne[0]);
    ggml_get_type_traits(GGML_TYPE_Q4_0)->to_float(blocks_.data(), values.data(), ggml_nelements(weights_));
    return values;
  }

  /// The layer applied to some rows. Each call quantises them to Q8_0.
  class Product {
   public:
    Product(const GgmlLayer& layer, const Matrix<float>& x, int threads)
        : y_(layer.product(context_.get(), x.rows())),
          graph_(ggml_new_graph_custom(context_.get(), tensor_limit, false)),
          buffer_(ggml_backend_alloc_ctx_tensors(context_.get(), layer.backend_.get())) {
      if (!buffer_) throw std::bad_alloc();
      ggml_backend_tensor_set(y_->src[1], x.data(), 0, ggml_nbytes(y_->src[1]));
      ggml_build_forward_expand(graph_, y_);
      // A pool that outlives the calls, and a plan made once, leave nothing but the product to be timed.
      ggml_threadpool_params wanted = ggml_threadpool_params_default(threads);
      pool_.reset(ggml_threadpool_new(&wanted));
      plan_ = ggml_graph_plan(graph_, threads, pool_.get());
      work_.resize(plan_.work_size);
      plan_.work_data = work_.data();
    }

    void operator()() {
      if (ggml_graph_compute(graph_, &plan_) != GGML_STATUS_SUCCESS) throw std::runtime_error("ggml failed");
    }
    View<float> result() const { return row_major(static_cast<float*>(y_->data), y_->ne[1], y_->ne[0]); }

   private:
    ggml_context_ptr context_ = new_context();
    ggml_tensor* y_;
    ggml_cgraph* graph_;
    ggml_backend_buffer_ptr buffer_;
    std::unique_ptr<ggml_threadpool, void (*)(ggml_threadpool*)> pool_{nullptr, ggml_threadpool_free};
    ggml_cplan plan_{};
    std::vector<std::uint8_t> work_;
  };

 private:
  static constexpr std::size_t tensor_limit = 8;

  template <class Pointer>
  static Pointer function(const char* name) {
    return reinterpret_cast<Pointer>(ggml_backend_reg_get_proc_address(ggml_backend_cpu_reg(), name));
  }

  static ggml_context_ptr new_context() {
    const std::size_t bytes = tensor_limit * ggml_tensor_overhead() + ggml_graph_overhead_custom(tensor_limit, false);
    return ggml_context_ptr(ggml_init({.mem_size = bytes, .mem_buffer = nullptr, .no_alloc = true}));
  }

  ggml_tensor* product(ggml_context* context, Index rows) const {
    return ggml_mul_mat(context, weights_, ggml_new_tensor_2d(context, GGML_TYPE_F32, weights_->ne[0], rows));
  }

  std::vector<std::uint8_t> blocks_;
  ggml_backend_ptr backend_{ggml_backend_cpu_init()};
  ggml_context_ptr context_ = new_context();
  ggml_tensor* weights_ = nullptr;
  ggml_backend_buffer_ptr weight_buffer_;
};

}  // namespace tilemul::cli
