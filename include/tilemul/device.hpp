// tilemul's C++ API for GPUs and other devices, inline over tilemul/device.h. See docs/reference/devices.md.
#pragma once

#include <memory>
#include <sstream>
#include <string>
#include <vector>

#include "tilemul/device.h"
#include "tilemul/tilemul.hpp"

namespace tilemul {

inline tilemul_device_info device_info(const std::string& device) {
  tilemul_device_info info{};
  info.size = sizeof(info);
  detail::check(tilemul_get_device_info(device.c_str(), &info));
  return info;
}

/// Every device except the CPU.
inline std::vector<tilemul_device_info> devices() {
  std::vector<tilemul_device_info> all;
  std::istringstream names(tilemul_list_devices());
  for (std::string name; names >> name;) all.push_back(device_info(name));
  return all;
}

/// The names of the types that a device multiplies.
inline std::vector<std::string> type_names(const tilemul_device_info& device) {
  std::vector<std::string> names;
  for (int type = 0; type < 32; ++type)
    if ((device.types >> type & 1) != 0) names.emplace_back(tilemul_type_name(type));
  return names;
}

inline void set_device_budget(const std::string& device, Index bytes) {
  detail::check(tilemul_set_device_budget(device.c_str(), bytes));
}

/// A matrix that stays on the devices that use it. It starts as zeros.
template <Element T>
class Buffer {
 public:
  Buffer(Index rows, Index columns) {
    tilemul_buffer* buffer = nullptr;
    detail::check(tilemul_buffer_create(type_of<T>, rows, columns, &buffer));
    buffer_.reset(buffer);
    raw_.size = sizeof(raw_);
    detail::check(tilemul_buffer_view(buffer, &raw_));
  }
  explicit Buffer(const View<const T>& from) : Buffer(from.rows(), from.columns()) { write(from); }

  Index rows() const { return raw_.rows; }
  Index columns() const { return raw_.columns; }

  /// For buffer_gemm. It has no data pointer.
  View<T> view() { return View<T>(raw_); }
  View<const T> view() const { return View<const T>(raw_); }

  /// The block of the view's size that starts at (row, column).
  void write(const View<const T>& from, Index row = 0, Index column = 0) {
    detail::check(tilemul_buffer_write(buffer_.get(), row, column, &from.raw()));
  }
  void read(const View<T>& to, Index row = 0, Index column = 0) const {
    detail::check(tilemul_buffer_read(buffer_.get(), row, column, &to.raw()));
  }

 private:
  std::unique_ptr<tilemul_buffer, void (*)(tilemul_buffer*)> buffer_{nullptr, tilemul_buffer_destroy};
  tilemul_matrix raw_{};
};

/// C = alpha A B + beta C, where each view is of a buffer or of host memory.
template <class T>
void buffer_gemm(Scalar<T> alpha, const Input<T>& a, const Input<T>& b, Scalar<T> beta, const View<T>& c,
                 const Options& options = {}) {
  const tilemul_options raw = detail::raw(options);
  detail::check(tilemul_buffer_gemm(&alpha, &a.raw(), &b.raw(), &beta, &c.raw(), nullptr, &raw));
}

/// A point in a stream's work.
class Event {
 public:
  explicit Event(tilemul_event* event) : event_(event, tilemul_event_destroy) {}

  tilemul_event* raw() const { return event_.get(); }
  void synchronize() const { detail::check(tilemul_event_synchronize(raw())); }

 private:
  std::unique_ptr<tilemul_event, void (*)(tilemul_event*)> event_;
};

/// A queue of work on one device's own memory.
class Stream {
 public:
  explicit Stream(const std::string& device) {
    tilemul_stream* stream = nullptr;
    detail::check(tilemul_stream_create(device.c_str(), &stream));
    stream_.reset(stream, tilemul_stream_destroy);
  }

  /// Wraps the caller's cudaStream_t.
  Stream(const std::string& device, void* native) {
    tilemul_stream* stream = nullptr;
    detail::check(tilemul_stream_wrap(device.c_str(), native, &stream));
    stream_.reset(stream, tilemul_stream_destroy);
  }

  tilemul_stream* raw() const { return stream_.get(); }

  /// Device memory for `count` elements.
  template <Element T>
  std::shared_ptr<T> allocate(Index count) const {
    if (count > INT64_MAX / Index{sizeof(T)}) throw std::length_error("tilemul: an allocation is too large");
    void* memory = nullptr;
    detail::check(tilemul_stream_allocate(raw(), std::max<Index>(count, -1) * Index{sizeof(T)}, &memory));
    return {static_cast<T*>(memory), [stream = stream_](T* own) { tilemul_stream_free(stream.get(), own); }};
  }

  template <Element T>
  void upload(T* memory, const T* host, Index count) const {
    detail::check(tilemul_stream_upload(raw(), memory, host, count * Index{sizeof(T)}));
  }
  template <Element T>
  void download(T* host, const T* memory, Index count) const {
    detail::check(tilemul_stream_download(raw(), host, memory, count * Index{sizeof(T)}));
  }

  /// C = alpha A B + beta C, on views of the device's memory; `count` of them if they are batched.
  template <class T>
  void gemm(Scalar<T> alpha, const Input<T>& a, const Input<T>& b, Scalar<T> beta, const View<T>& c, Index count = 1,
            const Options& options = {}) const {
    const tilemul_options raw_options = detail::raw(options);
    detail::check(
        tilemul_stream_gemm(raw(), count, &alpha, &a.raw(), &b.raw(), &beta, &c.raw(), nullptr, &raw_options));
  }

  Event record() const {
    tilemul_event* event = nullptr;
    detail::check(tilemul_event_record(raw(), &event));
    return Event(event);
  }
  void wait(const Event& event) const { detail::check(tilemul_stream_wait(raw(), event.raw())); }
  void synchronize() const { detail::check(tilemul_stream_synchronize(raw())); }

 private:
  std::shared_ptr<tilemul_stream> stream_;
};

}  // namespace tilemul
