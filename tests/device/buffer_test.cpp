// Tracked buffers, and streams on a device's own memory.
#include "support.hpp"

namespace tilemul::test {
namespace {

using Buffers = OnFakes;
using Streams = OnFakes;
using Traffic = std::array<Index, 3>;  // up, down, from peers

/// What a device moved while `action` ran.
Traffic traffic(int device, const std::function<void()>& action) {
  const tilemul_device_info before = counters(device);
  action();
  const tilemul_device_info after = counters(device);
  return {after.uploaded_bytes - before.uploaded_bytes, after.downloaded_bytes - before.downloaded_bytes,
          after.peer_bytes - before.peer_bytes};
}

Matrix<float> contents(const Buffer<float>& buffer) {
  Matrix<float> matrix(buffer.rows(), buffer.columns());
  buffer.read(matrix.view());
  return matrix;
}

std::string refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

constexpr Index side = 150, bytes = side * side * 4;

TEST_F(Buffers, AChainUploadsNothingTwiceAndDownloadsOnlyWhatIsRead) {
  Random random = seeded(75);
  const auto a = random_matrix<float>(side, side, random), b = random_matrix<float>(side, side, random);
  Buffer<float> left(a.view()), right(b.view()), x(side, side), y(side, side);
  const auto chain = [&] {
    buffer_gemm(1, left.view(), right.view(), 0, x.view(), {.device = "fake"});
    buffer_gemm(1, x.view().transposed(), left.view(), 0, y.view(), {.device = "fake"});
    buffer_gemm(2, y.view(), right.view(), 1, x.view(), {.device = "fake"});
  };
  EXPECT_EQ(traffic(0, chain), (Traffic{2 * bytes, 0, 0}));
  EXPECT_EQ(traffic(0, chain), (Traffic{0, 0, 0}));

  Matrix<float> expected = matmul(a.view(), b.view());
  gemm(2, matmul(expected.view().transposed(), a.view()).view(), b.view(), 1, expected.view());
  EXPECT_EQ(traffic(0, [&] { EXPECT_TRUE(same_bits(contents(x), expected)); }), (Traffic{0, bytes, 0}));
  EXPECT_EQ(traffic(0, [&] { contents(x); }), (Traffic{0, 0, 0}));

  left.write(b.view().block(0, 0, 2, 2), 70, 70);
  EXPECT_EQ(traffic(0, chain), (Traffic{64 * 64 * 4, 0, 0}));
}

TEST_F(Buffers, AResultComesFromAPeerIfItCanAndElseThroughTheHost) {
  Buffer<float> a(side, side), x(side, side), y(side, side);
  for (const bool has_peers : {true, false}) {
    fake(1).has_peers = has_peers;
    buffer_gemm(1, a.view(), a.view(), 0, x.view(), {.device = "fake:0"});
    const Traffic sent = traffic(0, [&] {
      EXPECT_EQ(traffic(1, [&] { buffer_gemm(1, x.view(), x.view(), 0, y.view(), {.device = "fake:1"}); }),
                (has_peers ? Traffic{0, 0, bytes} : Traffic{bytes, 0, 0}));
    });
    EXPECT_EQ(sent, (Traffic{0, has_peers ? 0 : bytes, 0}));
  }
}

TEST_F(Buffers, RandomWorkOnAnyPlacesMatchesTheSameWorkOnHostMatrices) {
  Random random = seeded(76);
  for (int round = 0; round < 12; ++round) {
    const Index n = random.pick({1, 63, 130, 257});
    set_budgets(random.pick<Index>({0, 1 << 20, 2400 << 10}));  // for some of the buffers, or for none
    fake(0).has_peers = random.one_in(2);
    std::vector<Matrix<float>> host;
    std::vector<Buffer<float>> buffers;
    buffers.reserve(3);
    for (int i = 0; i < 3; ++i) buffers.emplace_back(host.emplace_back(random_matrix<float>(n, n, random)).view());
    for (int step = 0; step < 10; ++step) {
      const Index c = random.between(0, 2);
      const std::array flips{random.one_in(2), random.one_in(2), random.one_in(2)};
      const auto turned = [&](View<float> view, int which) { return flips[which] ? view.transposed() : view; };
      const auto view = [&](int which, bool on_host) {
        return turned(on_host ? host[(c + which) % 3].view() : buffers[(c + which) % 3].view(), which);
      };
      const float alpha = random.pick({0.0F, 0.1F, -0.2F}), beta = random.pick({0.0F, 1.0F, 0.5F});
      const char* device = random.pick({"cpu", "fake:0", "fake:1", "fake:0,fake:1", "fake:1,cpu,fake:0"});
      buffer_gemm(alpha, view(1, random.one_in(4)), view(2, false), beta, view(0, false), {.device = device});
      gemm(alpha, view(1, true), view(2, true), beta, view(0, true));

      const Index i = random.between(0, n - 1), j = random.between(0, n - 1);
      const auto patch = random_matrix<float>(random.between(0, n - j), random.between(0, n - i), random);
      buffers[c].write(patch.view().transposed(), i, j);
      for (Index p = 0; p < patch.rows(); ++p)
        for (Index q = 0; q < patch.columns(); ++q) host[c](i + q, j + p) = patch(p, q);
    }
    for (int i = 0; i < 3; ++i) EXPECT_TRUE(same_bits(contents(buffers[i]), host[i])) << round;
  }
  EXPECT_EQ(counters(0).held_bytes, fake(0).allocated);
}

TEST_F(Buffers, AFailedDeviceLosesOnlyWhatNobodyElseHeld) {
  Random random = seeded(77);
  const auto a = random_matrix<float>(side, side, random);
  Matrix<float> expected = a;
  gemm(1, a.view(), a.view(), 1, expected.view());
  int losses = 0;
  for (Index lifetime = 0; lifetime < 50; ++lifetime) {
    Buffer<float> left(a.view()), c(a.view());
    fake(0).lifetime = lifetime;
    buffer_gemm(1, left.view(), left.view(), 1, c.view(), {.device = "fake,cpu"});
    const std::string error = refusal([&] { EXPECT_TRUE(same_bits(contents(c), expected)) << lifetime; });
    if (error == "no error") continue;
    EXPECT_TRUE(contains(error, "only on a device that failed"));
    c.write(a.view());
    EXPECT_TRUE(same_bits(contents(c), a));
    ++losses;
  }
  EXPECT_GT(losses, 0);
  EXPECT_LT(losses, 40);
}

TEST_F(Buffers, MisuseIsRefused) {
  Buffer<float> a(4, 4), c(4, 4);
  Matrix<float> host(4, 4);
  EXPECT_TRUE(contains(refusal([&] { Buffer<float>(-1, 2); }), "-1 x 2"));
  EXPECT_TRUE(contains(refusal([&] { Buffer<float>(Index{1} << 40, Index{1} << 40); }), "memory"));
  EXPECT_TRUE(contains(refusal([&] { a.write(host.view(), 1, 0); }), "reaches outside"));
  EXPECT_TRUE(contains(refusal([&] { a.read(host.view(), 0, INT64_MAX); }), "reaches outside"));
  EXPECT_TRUE(contains(refusal([&] { gemm(1, a.view(), a.view(), 0, c.view()); }), "null"));
  EXPECT_TRUE(contains(refusal([&] { buffer_gemm(1, a.view(), c.view(), 0, c.view()); }), "B and C"));
  EXPECT_TRUE(contains(refusal([&] { buffer_gemm(1, a.view().symmetric(Triangle::lower), a.view(), 0, c.view()); }),
                       "general"));
  tilemul_matrix wider = a.view().raw();
  wider.row_stride *= 2;
  EXPECT_TRUE(contains(refusal([&] { buffer_gemm(1, View<float>(wider), a.view(), 0, c.view()); }), "its buffer"));
}

TEST_F(Buffers, AnEpilogueOnNarrowTypesGivesTheBitsOfALinearLayerAnywhere) {
  Random random = seeded(83);
  constexpr Index m = 140, n = 200, k = 300;
  const auto x = random_matrix<BFloat16>(m, k, random), w = random_matrix<BFloat16>(n, k, random);
  const auto bias = random_matrix<float>(1, n, random);
  const auto before = random_matrix<Float16>(m, n, random);
  tilemul_options options = detail::raw({.arithmetic = Arithmetic::portable});
  const auto epilogue = [](const tilemul_matrix& added, const tilemul_matrix& residual) {
    return tilemul_epilogue{sizeof(tilemul_epilogue), TILEMUL_GELU, &added, &residual};
  };
  Matrix<Float16> expected = before, result(m, n);
  tilemul_weights* weights = nullptr;
  ASSERT_EQ(tilemul_pack(&w.view().raw(), nullptr, &options, &weights), TILEMUL_OK);
  const tilemul_matrix host_bias = bias.view().raw(), y = expected.view().raw();
  const tilemul_epilogue on_host = epilogue(host_bias, y);
  ASSERT_EQ(tilemul_linear(&x.view().raw(), weights, &on_host, &y, &options), TILEMUL_OK);
  options.device = "fake";
  EXPECT_EQ(tilemul_linear(&x.view().raw(), weights, &on_host, &y, &options), TILEMUL_INVALID_ARGUMENT);
  tilemul_weights_destroy(weights);

  const float one = 1, zero = 0;
  for (const Index budget : {0, 300 << 10})
    for (const char* device : {"cpu", "fake", "fake:0,cpu,fake:1"}) {
      set_budgets(budget);
      options.device = device;
      const Buffer<BFloat16> kept(w.view());
      const Buffer<float> kept_bias(bias.view());
      const Buffer<Float16> c(before.view());
      const tilemul_matrix added = budget == 0 ? kept_bias.view().raw() : host_bias, out = c.view().raw();
      const tilemul_epilogue parts = epilogue(added, out);
      ASSERT_EQ(
          tilemul_buffer_gemm(&one, &x.view().raw(), &kept.view().transposed().raw(), &zero, &out, &parts, &options),
          TILEMUL_OK)
          << tilemul_last_error();
      c.read(result.view());
      EXPECT_TRUE(same_bits(result, expected)) << device << ' ' << budget;
    }

  result = before;  // the fake's memory is the host's
  const Stream stream("fake");
  const tilemul_matrix out = result.view().raw();
  const tilemul_epilogue parts = epilogue(host_bias, out);
  EXPECT_EQ(tilemul_stream_gemm(stream.raw(), 1, &one, &x.view().raw(), &w.view().transposed().raw(), &zero, &out,
                                &parts, &options),
            TILEMUL_OK);
  stream.synchronize();
  EXPECT_TRUE(same_bits(result, expected));
}

TEST_F(Buffers, AnEpilogueRunsEvenIfNothingIsMultiplied) {
  Matrix<float> c(1, 1);
  c(0, 0) = -3;
  const float zero = 0, one = 1;
  const tilemul_epilogue relu{sizeof(relu), TILEMUL_RELU};
  const tilemul_matrix unread = row_major<float>(nullptr, 1, 1).raw();
  EXPECT_EQ(tilemul_buffer_gemm(&zero, &unread, &unread, &one, &c.view().raw(), &relu, nullptr), TILEMUL_OK);
  EXPECT_EQ(c(0, 0), 0);
}

TEST_F(Streams, WorkRunsInOrderAndEventsJoinStreams) {
  Random random = seeded(78);
  const auto a = random_matrix<float>(2 * side, side, random);
  Matrix<float> result(2 * side, side), expected(2 * side, side);
  const auto stack = [](auto* data) { return row_major(data, side, side).batched(side * side); };
  gemm_batch(2, 3, stack(a.data()), stack(a.data()).transposed(), 0, stack(expected.data()));

  const Stream first("fake:1"), second("fake:1");
  const auto input = first.allocate<float>(2 * side * side), output = first.allocate<float>(2 * side * side);
  first.upload(input.get(), a.data(), 2 * side * side);
  second.wait(first.record());
  second.gemm(3, stack(input.get()), stack(input.get()).transposed(), 0, stack(output.get()), 2);
  first.wait(second.record());
  first.download(result.data(), output.get(), 2 * side * side);
  first.record().synchronize();
  EXPECT_TRUE(same_bits(result, expected));

  EXPECT_TRUE(
      contains(refusal([&] { first.gemm(1, stack(input.get()), stack(output.get()), 0, stack(input.get() + 9)); }),
               "overlaps A"));
  EXPECT_TRUE(contains(refusal([&] { first.allocate<float>(-1); }), "bytes"));
  EXPECT_TRUE(contains(refusal([&] { Stream("cpu"); }), "cpu"));
  fake(1).lifetime = 0;
  EXPECT_TRUE(contains(refusal([&] { first.synchronize(); }), "fell off the bus"));
}

}  // namespace
}  // namespace tilemul::test
