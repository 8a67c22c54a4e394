#include "device/device.hpp"

#include <optional>
#include <utility>

#include "core/public.hpp"
#include "device/guard.hpp"
#include "device/loader.hpp"
#include "runtime/trace.hpp"

namespace tilemul::internal::device {

bool Stream::open(Device& owner, Error& error, bool wrap, void* native) {
  if (device != nullptr) return true;
  std::optional<DriverGuard> guard;
  if (owner.launched == 0) guard.emplace();
  if (owner.check(owner.plugin->create_stream(owner.index, wrap ? 1 : 0, native, &handle), error)) device = &owner;
  return device != nullptr;
}

void Stream::close() {
  if (device != nullptr) device->plugin->destroy_stream(handle);
  *this = {};
}

bool Stream::copy(Region to, Region from, Index bytes, Index lines, Error& error) const {
  if (lines == 1) to.pitch = from.pitch = bytes;
  if (!device->check(device->plugin->copy(handle, &to, &from, bytes, lines), error)) return false;
  if (to.device == TILEMUL_PLUGIN_HOST) {
    device->downloaded.add(bytes * lines);
  } else if (from.device != to.device) {
    (from.device == TILEMUL_PLUGIN_HOST ? device->uploaded : device->from_peers).add(bytes * lines);
  }
  return true;
}

bool Stream::gemm(const tilemul_plugin_product& product, Error& error) const {
  const std::uint32_t type = bit_of(type_from(product.a.type));
  std::optional<DriverGuard> guard;
  if ((device->launched & type) == 0) guard.emplace();
  if (!device->check(device->plugin->gemm(handle, &product), error)) return false;
  device->launched |= type;
  if (Trial::depth == 0) {
    const Work work = product_work(product.m, product.n, product.k, 2, product.count);
    record_on_device(device->name, device->description.model,
                     work.flops * (is_complex(type_from(product.a.type)) ? 4 : 1));
  }
  return true;
}

bool Stream::finish(Error& error) const {
  return device == nullptr || device->check(device->plugin->finish(handle), error);
}

bool Event::record(const Stream& stream, Error& error) {
  reset();
  if (stream.device->check(stream.device->plugin->record(stream.handle, &handle_), error)) device_ = stream.device;
  return device_ != nullptr;
}

bool Event::hold_back(const Stream& stream, Error& error) const {
  if (device_ != stream.device) return synchronize(error);
  return device_->check(device_->plugin->wait(stream.handle, handle_), error);
}

bool Event::synchronize(Error& error) const {
  return device_ == nullptr || device_->check(device_->plugin->synchronize(handle_), error);
}

void Event::reset() {
  if (device_ != nullptr) device_->plugin->destroy_event(handle_);
  device_ = nullptr;
}

bool Device::check(tilemul_plugin_status status, Error& error) {
  if (status == TILEMUL_PLUGIN_FAILED) broken = true;
  return status == TILEMUL_PLUGIN_OK || error.set(status == TILEMUL_PLUGIN_UNSUPPORTED ? TILEMUL_INVALID_ARGUMENT
                                                  : status == TILEMUL_PLUGIN_NO_MEMORY ? TILEMUL_OUT_OF_MEMORY
                                                                                       : TILEMUL_DEVICE_ERROR,
                                                  "%s: %s", name, plugin->last_error());
}

bool Device::tune(Type type, double seconds, void (*report)(void*, const char*), void* context, Error& error) {
  if (!await_loader(error)) return false;
  const DriverGuard guard;
  const bool tuned = check(plugin->tune(index, public_type(type), seconds, report, context), error);
  admitted = 0;  // it may have other kernels now
  return tuned;
}

bool Device::allocate(Index bytes, void*& memory, Error& error) {
  void* made = nullptr;
  if (!check(plugin->allocate(index, bytes, &made), error)) return false;
  memory = made;
  held += bytes;
  return true;
}

void Device::release(void*& memory, Index bytes) {
  if (memory == nullptr) return;
  plugin->release(index, memory);
  memory = nullptr;
  held -= bytes;
}

bool Device::reserve_workspace(Index bytes, Index pinned_bytes, Error& error) {
  Workspace& own = workspace;
  if (!own.in.open(*this, error) || !own.run.open(*this, error) || !own.out.open(*this, error)) return false;
  if (own.bytes < bytes || held > budget) {
    release(own.memory, std::exchange(own.bytes, 0));
    if (!allocate(bytes, own.memory, error)) return false;
    own.bytes = bytes;
  }
  if (own.pinned_bytes < pinned_bytes) {
    if (std::exchange(own.pinned_bytes, 0) > 0) plugin->release_pinned(index, own.pinned);
    if (!check(plugin->allocate_pinned(index, pinned_bytes, &own.pinned), error)) return false;
    own.pinned_bytes = pinned_bytes;
  }
  return true;
}

void Device::release_workspace() {
  release(workspace.memory, std::exchange(workspace.bytes, 0));
  if (std::exchange(workspace.pinned_bytes, 0) > 0) plugin->release_pinned(index, workspace.pinned);
}

void Device::end_turn(Error& error) {
  constexpr Index kept_bytes = Index{256} << 20;  // more of the device's memory is given back to the program
  if (!error.ok()) {
    for (Stream* stream : {&workspace.in, &workspace.run, &workspace.out}) {
      stream->finish(error);
      stream->close();
    }
    release_workspace();
  } else if (workspace.bytes > kept_bytes) {
    release(workspace.memory, std::exchange(workspace.bytes, 0));
  }
}

bool Device::copy_now(Region to, Region from, Index bytes, Index lines, Error& error) {
  const std::lock_guard lock(copying_);
  const bool queued = copies_.open(*this, error) && copies_.copy(to, from, bytes, lines, error);
  if (copies_.finish(error) && queued) return true;
  copies_.close();  // a stream may stay failed
  return false;
}

}  // namespace tilemul::internal::device
