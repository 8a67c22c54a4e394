#include "mpi/transfer.hpp"

#include <cstring>
#include <utility>

namespace tilemul::internal::mpi {
namespace {

void copy_column(const Byte* from, Index from_stride, Byte* to, Index to_stride, Index count, Index element) {
  if (from_stride == element && to_stride == element) return static_cast<void>(std::memcpy(to, from, count * element));
  for (Index i = 0; i < count; ++i) std::memcpy(to + i * to_stride, from + i * from_stride, element);
}

/// The ranks that one message goes to, as a binary tree under its sender, so that nobody sends it more than twice.
struct Tree {
  std::vector<int> ranks;

  Index position(int rank) const { return std::ranges::find(ranks, rank) - ranks.begin(); }
  int parent(int rank) const { return ranks[(position(rank) - 1) / 2]; }
  std::vector<int> children(int rank) const {
    const Index first = 2 * position(rank) + 1, size = std::ssize(ranks);
    return {ranks.begin() + std::min(first, size), ranks.begin() + std::min(first + 2, size)};
  }
};

}  // namespace

void copy(const View& from, const View& to, Index rows, Index columns, Index element) {
  if (to.column_stride < to.row_stride) return copy(from.transposed(), to.transposed(), columns, rows, element);
  for (Index j = 0; j < columns; ++j)
    copy_column(from.at(0, j), from.row_stride, to.at(0, j), to.row_stride, rows, element);
}

Transfer::Transfer(const Team& team, Tag tag, Index element, const Distributed& matrix, Byte* home_buffer,
                   Byte* work_buffer)
    : team_(team),
      tag_(tag),
      element_(element),
      transposed_(matrix.by_rows),
      matrix_(transposed_ ? matrix.transposed() : matrix),
      home_{&Piece::home, home_buffer, matrix_.layout, matrix_.layout.place_of(team.rank), matrix_.local},
      work_{&Piece::work, work_buffer},
      messages_(team) {}

void Transfer::fetch(const Layout& work, const Window& window, const View& panel,
                     const std::function<bool(int)>& wanted) {
  link(work, window, panel);
  start(home_, work_, wanted);
}

void Transfer::put_back(const Layout& work, const Window& window, const View& panel) {
  link(work, window, panel);
  start(work_, home_, nullptr);
}

// In order, which is the order in which the receivers expect them.
void Transfer::relay(bool wait) {
  for (; !relays_.empty(); relays_.pop_front()) {
    auto& [arrival, data, bytes, receivers] = relays_.front();
    if (wait) arrival.wait();
    if (!arrival.done()) return;
    for (const int receiver : receivers) messages_.send(data, bytes, receiver, relayed(tag_));
  }
}

bool Transfer::done() {
  relay(false);
  return messages_.done() && relays_.empty();
}

void Transfer::finish() {
  relay(true);
  messages_.wait();
  for (const Arrival& arrival : arrivals_) copy(arrival, destination_->view, destination_->position);
  arrivals_.clear();
}

void Transfer::link(Layout work, Window window, View panel) {
  if (transposed_) work = work.transposed(), window = {window.columns, window.rows}, panel = panel.transposed();
  work_ = {work_.position, work_.buffer, work, work.place_of(team_.rank), panel};

  const auto append = [](Link& link, Index home, Index local, Index size) {
    const auto continues = [&](const Piece& last) {
      return last.home + last.size == home && last.work + last.size == local;
    };
    if (link.pieces.empty() || !continues(link.pieces.back())) link.pieces.push_back({home, local, link.size, 0});
    link.pieces.back().size += size;
    link.size += size;
  };
  const auto link_axis = [&](Axis Layout::*axis, int Place::*part, Links End::*links, Index extent, Range step) {
    const Axis &at_home = home_.layout.*axis, &at_work = work.*axis;
    const int my_home = home_.place.member ? home_.place.*part : -1;
    const int my_work = work_.place.member ? work_.place.*part : -1;
    (home_.*links).clear();
    for (int worker = 0; worker < at_work.parts; ++worker) {
      const Range locals{step.begin, std::min(step.end, at_work.count(worker, extent))};
      const auto found = [&](int holder, Index home, Index local, Index size) {
        if (holder == my_home) append((home_.*links)[worker], home, local - step.begin, size);
        if (worker == my_work) append((work_.*links)[holder], home, local - step.begin, size);
      };
      if (at_home == at_work) {
        if (!locals.empty()) found(worker, locals.begin, locals.begin, locals.size());
        continue;
      }
      for_stretches(at_work, worker, locals, [&](Index index, Index local, Index size) {
        for (Index done = 0, length = 0; done < size; done += length) {
          const int holder = at_home.owner(index + done);
          length = std::min(size - done, at_home.stretch(index + done));
          found(holder, at_home.count(holder, index + done), local + done, length);
        }
      });
    }
  };
  link_axis(&Layout::rows, &Place::row, &End::rows, matrix_.rows, window.rows);
  link_axis(&Layout::columns, &Place::column, &End::columns, matrix_.columns, window.columns);
}

void Transfer::start(End& from, End& to, const std::function<bool(int)>& wanted) {
  const int rank = team_.rank;
  // Of several copies of an element, a rank is served by the one in line with it, which is its own if it has one.
  // Each sender starts its tree at another copy, which spreads the relaying.
  const auto tree = [&](int sender, int row, int column) {
    const Dimension &sources = from.layout.copies, &copies = to.layout.copies;
    Tree made{{sender}};
    for (int turn = 1; turn <= copies.parts; ++turn) {
      const int copy = (copies.part_of(sender) + turn) % copies.parts, receiver = to.layout.rank_at(row, column, copy);
      if (receiver != sender && sources.part_of(receiver) == sources.part_of(sender) && (!wanted || wanted(copy)))
        made.ranks.push_back(receiver);
    }
    return made;
  };

  destination_ = &to;
  if (wanted && !wanted(to.place.copy)) to.rows.clear();
  Byte* free = to.buffer;
  for (const auto& [column, columns] : to.columns)
    for (const auto& [row, rows] : to.rows) {
      const int sender = from.layout.rank_at(row, column, from.layout.copies.part_of(rank));
      if (sender == rank) {
        arrivals_.push_back({from.view, from.position, &rows, &columns});
        continue;
      }
      const Index bytes = rows.size * columns.size * element_;
      const Tree route = tree(sender, to.place.row, to.place.column);
      const int parent = route.parent(rank);
      Messages& arrival = route.children(rank).empty()
                              ? messages_
                              : relays_.emplace_back(Relay{Messages(team_), free, bytes, route.children(rank)}).arrival;
      arrival.receive(free, bytes, parent, parent == sender ? tag_ : relayed(tag_));
      arrivals_.push_back({{free, element_, rows.size * element_}, &Piece::message, &rows, &columns});
      free += bytes;
    }

  const auto first = [&](const Link& link) { return link.pieces.front().*from.position; };
  const auto gapless = [&](const Link& link) {
    return link.pieces.back().*from.position - first(link) == link.pieces.back().message;
  };
  free = from.buffer;
  const auto pack = [&](const Link& rows, const Link& columns) {
    const View message{free, element_, rows.size * element_};
    if (from.view.row_stride == element_ && from.view.column_stride == message.column_stride && gapless(rows) &&
        gapless(columns))
      return from.view.at(first(rows), first(columns));
    copy({from.view, from.position, &rows, &columns}, message, &Piece::message);
    return std::exchange(free, message.at(0, columns.size));
  };
  for (const auto& [column, columns] : from.columns)
    for (const auto& [row, rows] : from.rows) {
      const std::vector<int> receivers = tree(rank, row, column).children(rank);
      const Byte* message = receivers.empty() ? nullptr : pack(rows, columns);
      for (const int receiver : receivers) messages_.send(message, rows.size * columns.size * element_, receiver, tag_);
    }
}

// Short pieces of columns that lie far apart end before the hardware's prefetcher finds them.
void Transfer::copy(const Arrival& what, const View& to, Position position) const {
  constexpr Index columns_ahead = 4, short_bytes = 1024, line_bytes = 64;
  for (const Piece& columns : what.columns->pieces)
    for (Index j = 0; j < columns.size; ++j)
      for (const Piece& rows : what.rows->pieces) {
        const Byte* from = what.from.at(rows.*what.position, columns.*what.position + j);
        if (j + columns_ahead < columns.size && what.from.row_stride == element_)
          for (Index byte = 0; byte < std::min(rows.size * element_, short_bytes); byte += line_bytes)
            __builtin_prefetch(from + columns_ahead * what.from.column_stride + byte);
        copy_column(from, what.from.row_stride, to.at(rows.*position, columns.*position + j), to.row_stride, rows.size,
                    element_);
      }
}

}  // namespace tilemul::internal::mpi
