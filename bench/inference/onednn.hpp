// One of oneDNN's primitives, on operands that were reordered ahead into the layouts that it prefers.
#pragma once

#include <oneapi/dnnl/dnnl.hpp>
#include <string>
#include <unordered_map>

namespace tilemul::cli {

class OneDnn {
 public:
  using Description = dnnl::memory::desc;
  using Type = dnnl::memory::data_type;
  using Tag = dnnl::memory::format_tag;

  struct Tensor {
    Description description;
    const void* data;

    Description in_any_layout() const { return {description.get_dims(), description.get_data_type(), Tag::any}; }
  };

  /// y = x w'. The rows of x and y stay as they are.
  static OneDnn inner_product(const Tensor& x, const Tensor& w, const Tensor& y) {
    return {"inner_product",
            dnnl::inner_product_forward::primitive_desc(engine(), dnnl::prop_kind::forward_inference, x.description,
                                                        w.in_any_layout(), y.description),
            x, w, y};
  }

  /// The same product, through another primitive with kernels of its own.
  static OneDnn matmul(const Tensor& x, const Tensor& w, const Tensor& y) {
    const Tensor transposed{w.description.permute_axes({1, 0}), w.data};
    return {"matmul", dnnl::matmul::primitive_desc(engine(), x.description, transposed.in_any_layout(), y.description),
            x, transposed, y};
  }

  static OneDnn convolution(const Tensor& x, const Tensor& w, const Tensor& y, dnnl::memory::dim stride,
                            dnnl::memory::dim padding) {
    return {"convolution",
            dnnl::convolution_forward::primitive_desc(
                engine(), dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct, x.in_any_layout(),
                w.in_any_layout(), y.in_any_layout(), {stride, stride}, {padding, padding}, {padding, padding}),
            x, w, y};
  }

  const std::string& implementation() const { return implementation_; }

  void operator()() {
    primitive_.execute(stream_, arguments_);
    stream_.wait();
  }

  /// Brings the last result into y.
  void fetch_result() { reorder(arguments_.at(DNNL_ARG_DST), y_); }

 private:
  OneDnn(const char* name, const dnnl::primitive_desc& plan, const Tensor& x, const Tensor& w, const Tensor& y)
      : implementation_(std::string(name) + " " + plan.impl_info_str()),
        primitive_(plan),
        y_(wrap(y)),
        arguments_{{DNNL_ARG_SRC, {plan.src_desc(0), engine()}},
                   {DNNL_ARG_WEIGHTS, {plan.weights_desc(0), engine()}},
                   {DNNL_ARG_DST, {plan.dst_desc(0), engine()}}} {
    reorder(wrap(x), arguments_.at(DNNL_ARG_SRC));
    reorder(wrap(w), arguments_.at(DNNL_ARG_WEIGHTS));
  }

  static const dnnl::engine& engine() {
    static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
    return cpu;
  }
  static dnnl::memory wrap(const Tensor& tensor) {
    return {tensor.description, engine(), const_cast<void*>(tensor.data)};
  }
  void reorder(dnnl::memory from, dnnl::memory to) {
    dnnl::reorder(from, to).execute(stream_, from, to);
    stream_.wait();
  }

  std::string implementation_;
  dnnl::stream stream_{engine()};
  dnnl::primitive primitive_;
  dnnl::memory y_;
  std::unordered_map<int, dnnl::memory> arguments_;
};

}  // namespace tilemul::cli
