#include "device/pipeline.hpp"

#include <cstdlib>
#include <cstring>

namespace tilemul::internal::device {
namespace {

// A tile of 2048 x 2048 fills a large GPU twice over, and blocks of 2M elements copy at full speed, yet let the first
// step start soon. With nothing to upload, a tile only has to be large.
constexpr Index streamed_edge = 2048, resident_edge = 4096, block_elements = Index{2} << 20;

Index halved(Index size, Index unit) { return std::min(size, round_up(size / 2, unit)); }

}  // namespace

Pipeline::Pipeline(Device& device, const Product& product, bool shared, Error& error)
    : device_(device), lock_(device.busy), space_(device.workspace), product_(product), error_(error) {
  const auto connect = [&](Port& port, const Operand& matrix, Index rows, Index columns) {
    if (!matrix.type || rows == 0 || columns == 0) return;
    const View& view = matrix.view;
    port.matrix = &matrix;
    port.by_rows = std::abs(view.column_stride) <= std::abs(view.row_stride);
    if (matrix.buffer != nullptr) port.mirror = matrix.buffer->settle(device);
    if (port.mirror == nullptr && (rows == 1 || view.row_stride == 0)) port.by_rows = true;
    if (port.mirror == nullptr && (columns == 1 || view.column_stride == 0)) port.by_rows = false;
  };
  connect(c_, product.c, product.m, product.n);
  connect(a_, product.a, product.m, product.k);
  connect(b_, product.b, product.k, product.n);
  connect(bias_, product.bias, product.m, product.n);
  connect(residual_, product.residual, product.m, product.n);
  reserve(shared);
}

Pipeline::~Pipeline() { device_.end_turn(error_); }

/// Dense, in the order of its source, with each line on 16 bytes. What is broadcast is stored once.
Pipeline::Packed Pipeline::packed(const Port& port, Shape shape) {
  const Operand& source = *port.matrix;
  const bool same_rows = source.view.row_stride == 0 && shape.rows > 1;
  const bool same_columns = source.view.column_stride == 0 && shape.columns > 1;
  const Shape stored{source.repeats() ? 1 : shape.items, same_rows ? 1 : shape.rows, same_columns ? 1 : shape.columns};
  const Index line = round_up((port.by_rows ? stored.columns : stored.rows) * source.element(), 16);
  const Index item = line * (port.by_rows ? stored.rows : stored.columns);
  Operand matrix = source;
  matrix.view.structure = Structure::general;
  matrix.view.row_stride = same_rows ? 0 : port.by_rows ? line : source.element();
  matrix.view.column_stride = same_columns ? 0 : port.by_rows ? source.element() : line;
  matrix.batch = {stored.items > 1 ? item : 0};
  return {matrix, stored, stored.items * item};
}

/// Takes the largest tiles that the budget, and then the device, has room for.
bool Pipeline::reserve(bool shared) {
  const auto [m, n, k] = std::array{product_.m, product_.n, product_.k};
  const bool resident = a_.mirror != nullptr && b_.mirror != nullptr;
  const Index edge = resident && c_.mirror != nullptr ? resident_edge : streamed_edge;
  tile_ = {1, even_piece(m, edge, tile_edge), even_piece(n, edge, tile_edge)};
  tile_ = {1, std::min(m, tile_.rows), std::min(n, tile_.columns)};
  const Index side = std::max(tile_.rows, tile_.columns);
  depth_ = resident || !cuts_depth_ ? k : std::min(k, round_down(block_elements / side, run_length));
  tile_.items = std::clamp<Index>(block_elements / side / std::max(depth_, std::min(m, n)), 1, product_.count);

  Index room = device_.room(), refused = 0;
  for (Error refusal;;) {
    const Index bytes = lay_out(room, shared);
    if (bytes <= room) {
      refusal = {};
      if (device_.reserve_workspace(bytes, pinned_bytes_, refusal)) return true;
      if (refusal.status != TILEMUL_OUT_OF_MEMORY) return error_.set(refusal);
      refused = bytes;
      room = bytes / 2;
    } else if (shrink()) {
      continue;
    } else if (bytes < refused) {
      room = bytes;  // the smallest tiles get their try
    } else {
      if (!refusal.ok()) return error_.set(refusal);
      return error_.set(TILEMUL_OUT_OF_MEMORY, "%s: the smallest tiles take %lld bytes, but its budget leaves %lld",
                        device_.name, static_cast<long long>(bytes), static_cast<long long>(room));
    }
  }
}

/// Places the slots, and returns their bytes. Each port has two; one whose blocks are needed again has a slot for each
/// of them, if there is room.
Index Pipeline::lay_out(Index room, bool shared) {
  const auto [items, rows, columns] = tile_;
  Index bytes = 0;
  pinned_bytes_ = 0;
  const auto size = [&](Port& port, Shape shape) {
    if (port.matrix == nullptr || (port.mirror != nullptr && &port != &c_)) return;
    port.slot_bytes = round_up(packed(port, shape).bytes, 256);
    port.slots = 2;
    port.pinned_offset = pinned_bytes_;
    bytes += 2 * port.slot_bytes;
    if (port.mirror == nullptr) pinned_bytes_ += 2 * port.slot_bytes;
  };
  size(a_, {items, rows, depth_});
  size(b_, {items, depth_, columns});
  for (Port* port : {&c_, &bias_, &residual_}) size(*port, tile_);

  const auto keep = [&](Port& port, bool reused, Index blocks) {
    const Index more = (blocks - port.slots) * port.slot_bytes;
    if (!reused || more <= 0 || blocks > most_slots || bytes + more > room) return;
    port.slots = blocks;
    bytes += more;
  };
  const Index pieces = ceil_div(product_.k, std::max<Index>(depth_, 1));
  const bool groups = items < product_.count;
  keep(b_, rows < product_.m, pieces);
  keep(a_, shared || columns < product_.n || (groups && product_.a.repeats()), pieces * ceil_div(product_.m, rows));
  keep(b_, shared || (groups && product_.b.repeats()), pieces * ceil_div(product_.n, columns));

  Index offset = 0;
  for (Port* port : {&a_, &b_, &c_, &bias_, &residual_}) {
    port->offset = offset;
    offset += port->slots * port->slot_bytes;
  }
  return bytes;
}

bool Pipeline::shrink() {
  Index& side = tile_.rows > tile_.columns ? tile_.rows : tile_.columns;
  if (tile_.items > 1) {
    tile_.items /= 2;
  } else if (cuts_depth_ && depth_ > run_length && depth_ > side / 2) {
    depth_ = halved(depth_, run_length);
  } else if (side > tile_edge) {
    side = halved(side, tile_edge);
  } else {
    return false;
  }
  return true;
}

Byte* Pipeline::staging(const Port& port, Index turn) const {
  return static_cast<Byte*>(space_.pinned) + port.pinned_offset + turn % 2 * port.slot_bytes;
}

bool Pipeline::upload(const Port& port, const Box& box, Index turn, Index offset) {
  auto [to, stored, bytes] = packed(port, {box.items.size(), box.rows.size(), box.columns.size()});
  to.view.data = staging(port, turn);
  if (!port.matrix->fetch(box, error_)) return false;
  for (Index item = 0; item < stored.items; ++item)
    copy_block(to.element(), port.matrix->from(box, item), to.from({}, item), stored.rows, stored.columns,
               product_.threads);
  return space_.in.copy(device_.at(space_.memory, offset), on_host(to.view.data), bytes, 1, error_);
}

/// Has a block of an input on the device by the time that the uploads are through.
bool Pipeline::supply(Port& port, Box box, tilemul_plugin_matrix& where) {
  if (port.matrix == nullptr) return true;
  const Operand& matrix = *port.matrix;
  if (port.mirror != nullptr) {
    const View block = matrix.from(box);
    where = matrix.in(port.mirror, block.data - matrix.buffer->home().data);
    return matrix.buffer->fetch(&device_, block, box.rows.size(), box.columns.size(), error_);
  }
  const Operand slotted = packed(port, {box.items.size(), box.rows.size(), box.columns.size()}).matrix;
  if (matrix.repeats()) box.items = {0, 1};
  const auto holds = [&](const Box& other) { return std::memcmp(&other, &box, sizeof(box)) == 0; };
  Index slot = std::find_if(port.contents.begin(), port.contents.begin() + port.slots, holds) - port.contents.begin();
  if (slot == port.slots) {
    // Only the last step may still be running.
    slot = port.oldest != port.latest ? port.oldest : (port.oldest + 1) % port.slots;
    port.oldest = (slot + 1) % port.slots;
    port.contents[slot] = box;
    if (!upload(port, box, steps_, port.offset + slot * port.slot_bytes)) return false;
  }
  port.latest = slot;
  where = slotted.in(space_.memory, port.offset + slot * port.slot_bytes);
  return true;
}

/// Between a tile's slot and its place in C's mirror.
bool Pipeline::copy_tile(const Stream& stream, const Box& tile, Index turn, bool to_mirror) {
  const Buffer& buffer = *product_.c.buffer;
  const Index lines = (c_.by_rows ? tile.rows : tile.columns).size();
  const Index bytes = (c_.by_rows ? tile.columns : tile.rows).size() * buffer.element;
  const Region slot = device_.at(space_.memory, c_.offset + turn % 2 * c_.slot_bytes, round_up(bytes, 16));
  const Region place = device_.at(c_.mirror, product_.c.from(tile).data - buffer.home().data, buffer.pitch);
  return stream.copy(to_mirror ? place : slot, to_mirror ? slot : place, bytes, lines, error_);
}

/// Queues all of a tile's steps, and its download.
bool Pipeline::issue(const Box& tile, Index turn) {
  const auto [items, rows, columns] = tile;
  const Packed c = packed(c_, {items.size(), rows.size(), columns.size()});
  const Index offset = c_.offset + turn % 2 * c_.slot_bytes;
  if (!product_.beta.is(0)) {
    const bool loaded = c_.mirror == nullptr ? upload(c_, tile, turn, offset)
                                             : c.matrix.buffer->fetch(&device_, product_.c.from(tile), rows.size(),
                                                                      columns.size(), error_) &&
                                                   copy_tile(space_.in, tile, turn, false);
    if (!loaded) return false;
  }

  tilemul_plugin_product step = product_.scalars();
  step.count = items.size();
  step.m = rows.size();
  step.n = columns.size();
  step.c = c.matrix.in(space_.memory, offset);
  for (Range depth; depth.end == 0 || depth.end < product_.k;) {
    depth = {depth.end, std::min(product_.k, depth.end + depth_)};
    step.k = depth.size();
    Event uploaded;
    Event& stepped = stepped_[++steps_ % 2];
    // Once the step before last is done, its staging memory and its slots are free.
    if (!(stepped.synchronize(error_) && supply(a_, {items, rows, depth}, step.a) &&
          supply(b_, {items, depth, columns}, step.b) && supply(bias_, tile, step.bias) &&
          supply(residual_, tile, step.residual) && uploaded.record(space_.in, error_) &&
          uploaded.hold_back(space_.run, error_) && space_.run.gemm(step, error_) &&
          stepped.record(space_.run, error_)))
      return false;
    if (depth.empty()) break;
    step.beta[0] = 1;
    step.beta[1] = 0;
  }

  Event& done = tile_done_[turn % 2];
  if (c_.mirror != nullptr) return done.record(space_.run, error_);
  return stepped_[steps_ % 2].hold_back(space_.out, error_) &&
         space_.out.copy(on_host(staging(c_, turn)), device_.at(space_.memory, offset), c.bytes, 1, error_) &&
         done.record(space_.out, error_);
}

bool Pipeline::commit(const Box& tile, Index turn) {
  if (!tile_done_[turn % 2].synchronize(error_)) return false;
  const Operand& c = product_.c;
  const auto [items, rows, columns] = Shape{tile.items.size(), tile.rows.size(), tile.columns.size()};
  if (c_.mirror != nullptr) {
    c.buffer->forget(&device_, c.from(tile), rows, columns);
    if (!copy_tile(space_.out, tile, turn, true) || !space_.out.finish(error_)) return false;
  } else {
    Operand result = packed(c_, {items, rows, columns}).matrix;
    result.view.data = staging(c_, turn);
    for (Index item = 0; item < items; ++item)
      copy_result(result.from({}, item), {*c.type, rows, columns, c.from(tile, item)}, product_.threads);
  }
  if (c.buffer != nullptr) c.buffer->claim(c_.mirror != nullptr ? &device_ : nullptr, c.from(tile), rows, columns);
  device_.tiles.add(1);
  return committed_ = true;
}

bool Pipeline::run(const Box& box, std::array<Box, 3>& unfinished) {
  unfinished = {box};
  if (!error_.ok()) return false;
  Box pending;  // issued, but not committed
  Index turn = 0;
  const auto commit_pending = [&] {
    if (pending.empty()) return true;
    if (!commit(pending, turn - 1)) return false;
    unfinished = {Box{pending.items, {pending.rows.end, box.rows.end}, pending.columns},
                  Box{pending.items, box.rows, {pending.columns.end, box.columns.end}},
                  Box{{pending.items.end, box.items.end}, box.rows, box.columns}};
    return true;
  };
  for (const Range items : split(box.items, tile_.items))
    for (const Range columns : split(box.columns, tile_.columns))
      for (const Range rows : split(box.rows, tile_.rows)) {
        if (product_.c.view.stored_rows(rows, columns).empty()) continue;
        if (!issue({items, rows, columns}, turn) || !commit_pending()) return false;
        pending = {items, rows, columns};
        ++turn;
      }
  return commit_pending();
}

}  // namespace tilemul::internal::device
