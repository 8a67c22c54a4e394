#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

#include "properties.hpp"

namespace tilemul::files {
namespace {

using namespace std::string_literals;
using Values = std::vector<double>;

template <class Read>
std::string refusal(const Read& read) {
  try {
    read();
  } catch (const FormatError& error) {
    return error.what();
  }
  return "(accepted)";
}

std::string utf16(std::string_view ascii, bool big_endian) {
  std::string bytes;
  for (const char c : ascii) bytes += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return bytes;
}

/// One matrix, as it gets saved.
std::vector<std::string> spellings() {
  return {
      "1.5,-2,3\n4,5000,0.25\n",
      "1.5,-2,3\r\n4,5000,0.25",
      "1.5,-2,3\r4,5000,0.25\r",
      "1.5,-2,3\r\r\n4,5000,0.25\r\r\n\x1a",
      "\ufeff1.5,-2,3\n4,5000,0.25\n",
      "\xff\xfe" + utf16("1.5\t-2\t3\r\n4\t5000\t0.25\r\n", false),
      "\xfe\xff" + utf16("1.5,-2,3\n4,5000,0.25\n", true),
      utf16("1.5,-2,3\n4,5000,0.25\n", false),
      "1.5;-2;3\n4;5000;0.25\n",
      "1,5;-2;3\n4;5.000;0,25\n",
      "1,5\t-2\t3\n4\t5\u00a0000\t0,25\n",
      "1,5 -2 3\n4 5000 0,25\n",
      "1.5|-2|3\n4|5'000|0.25\n",
      "  1.5   -2\t 3 \n\t4 5000  .25\n",
      "1.5, -2, 3\n4,\t5000 , 0.25\n",
      "\"1.5\",\"-2\",\"3\"\n\"4\",\"5,000\",\"0.25\"\n",
      "\"1,5\",-2,3\n4,5000,\"0,25\"\n",
      "+1.5,\u22122,3.\n0.4D+01,5E3,25e-2\n",
      "1.5,-2,3,\n4,5000,0.25,\n",
      ",,,\n,1.5,-2,3\n,,,\n\n  \n,4,5000,0.25\n\n",
      "sep=;\r\n1.5;-2;3\r\n4;5000;0.25\r\n",
      "# rows: 2\n% by hand\n1.5,-2,3 # first\n#4,4,4\n4,5000,0.25\n",
      "x,y,z\n1.5,-2,3\n4,5000,0.25\n",
      "```csv\n1.5,-2,3\n4,5000,0.25\n```\n",
      "Gr\366\337e;y;z\nm;kg;1/s\n1,5;-2;3\n4;5000;0,25\n",
      "\"x, \"\"raw\"\"\",\"y\n(1)\",z\n1.5,-2,3\n4,5000,0.25\n",
      "Stiffness, run 7\n2024-01-05\nYear,2024,\n\nx,y,z\n1.5,-2,3\n4,5000,0.25\n",
      "Matrix A 2024\n1.5 -2 3\n4 5000 0.25\n",
      "Matrix A\n1.5 -2 3\n4 5000 0.25\n",
      ",0,1,2\n0,1.5,-2,3\n1,4,5000,0.25\n",
      ",x,y,z\nfirst,1.5,-2,3\nsecond,4,5000,0.25\n",
      "\"\",\"V1\",\"V2\",\"V3\"\n\"1\",1.5,-2,3\n\"2\",4,5000,0.25\n",
      "\"V1\" \"V2\" \"V3\"\n\"1\" 1.5 -2 3\n\"2\" 4 5000 0.25\n",
  };
}

TEST(TextReader, ReadsEverySpellingOfOneMatrix) {
  for (const std::string& text : spellings()) {
    Table table;
    EXPECT_EQ(refusal([&] { table = read_table(text); }), "(accepted)") << text;
    EXPECT_EQ(table.layout.shape, (Shape{2, 3})) << text;
    EXPECT_EQ(table.values, (Values{1.5, -2, 3, 4, 5000, 0.25})) << text;
  }
}

TEST(TextReader, ReadsOneRowOneColumnAndOneNumber) {
  EXPECT_EQ(read_table("1,2,3").layout.shape, (Shape{1, 3}));
  EXPECT_EQ(read_table("x\n1\n2\n3\n").layout.shape, (Shape{3, 1}));
  EXPECT_EQ(read_table("1,5;\n2,5;\n").values, (Values{1.5, 2.5}));
  EXPECT_EQ(read_table("7").values, Values{7});
}

TEST(TextReader, ReadsExtremeNumbersExactly) {
  const Values values = read_table("5e-324 1.7976931348623157e308 -Inf -0 NaN\n").values;
  EXPECT_EQ(Values(values.begin(), values.end() - 1), (Values{5e-324, 1.7976931348623157e308, -HUGE_VAL, 0}));
  EXPECT_TRUE(std::signbit(values[3]));
  EXPECT_TRUE(std::isnan(values[4]));
}

TEST(TextReader, OneComplexNumberMakesTheMatrixComplex) {
  const Table table = read_table("7,(1e+1-2e-1j),3 + 4i\n-2j,1e-1i,8\n");
  EXPECT_EQ(table.layout.type, TILEMUL_COMPLEX128);
  EXPECT_EQ(table.values, (Values{7, 0, 10, -0.2, 3, 4, 0, -2, 0, 0.1, 8, 0}));
}

TEST(TextReader, NamesThePlaceAndCauseOfEachRefusal) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"\n\n", "holds no numbers"},
      {"x,y\n", "holds no numbers"},
      {"1,2,3\n\n4,5\n6,7,8\n", "line 3 has 2 numbers, but line 1 has 3: the rows are ragged"},
      {"1 2\r\n3 4 5\r\n", "line 2 has 3 numbers, but line 1 has 2"},
      {"1,2,3\n4,5", "the file seems truncated"},
      {"1,2\n3,4e", "line 2, column 2: '4e' is not a number; is the file truncated?"},
      {"1.00e+02 2.00e+02\n3.00e+02 4.00", "line 2, column 2: '4.00' is shorter than all other numbers"},
      {"1,,3\n4,5,6\n", "line 1, column 2: the cell is empty"},
      {",2,3\n4,5,6\n", "line 1, column 1: the cell is empty"},
      {"1\t2\t3\n\t5\t6\n", "line 2, column 1: the cell is empty"},
      {"1,2,x\n4,5,6\n",
       "line 1, column 3: 'x' is not a number; if the line is a title or header, pass --skip-lines 1"},
      {"x,2\n4,5\n", "line 1, column 1: 'x'"},
      {"1,x\n4,5,6\n", "line 1, column 2: 'x'"},
      {"NA,NA\n4,5\n", "line 1, column 1: 'NA'"},
      {"1.5x\n2\n3\n", "line 1, column 1: '1.5x'"},
      {"x\ty\nabout 1.5\t2\n3\t4\n", "line 2, column 1: 'about"},
      {"x\n\uff11\n2\n", "line 2, column 1"},
      {"1,2\n#N/A,4\n", "line 2, column 1: '#N/A'"},
      {"1,2\n#DIV/0!,4\n", "line 2, column 1: '#DIV/0!'"},
      {"\"x\ny\",z\n1,2\n3,5%\n", "line 4, column 2: '5%'"},
      {"1,2\n3,--4\n", "'--4' is not a number"},
      {"1,2\n3,0x10\n", "'0x10' is not a number"},
      {"1,2\n3,\x1b[2J\n", "'\\x1b[2J' is not a number"},
      {"1,2\n3,1e999\n", "line 2, column 2: '1e999' is outside the range"},
      {"x,y\n1,2\nx,y\n3,4\n", "line 3, column 1: 'x'"},
      {"1;2;3\n4,5,6\n7,8,9\n", "line 1, column 1: '1;2;3'"},
      {"name,x\nfirst,1\nsecond,2\n",
       "line 2, column 1: 'first' is not a number; if it is a label, pass --skip-columns 1"},
      {"x,y\n1,5,2,5\n", "line 1 names 2 columns, but line 2 fills 4"},
      {"x,y,z\n1,2,\n3,4,\n", "line 1 names 3 columns, but line 2 fills 2"},
      {"   x  y\n0  1  2\n1  3  4\n", "line 1 names 2 columns, but line 2 fills 3"},
      {"1,234;5\n6;7\n", "line 1, column 1: '1,234' is ambiguous"},
      {"5;1.234\n6;7\n", "line 1, column 2: '1.234' is ambiguous"},
      {"1,5;2\n3;4.5\n", "line 2, column 2: '4.5' is not a number; the decimal mark of this file is ','"},
      {"1,5\n2,05\n", "line 2, column 2: '05' may be the rest of the number before it"},
      {"0,1,2\n1.5,2.5,3.5\n", "line 1 counts from 0"},
      {"%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 5\n", "Matrix Market"},
      {"PK\3\4", "zip archive"},
      {"1,2\n\0\0"s, "byte 4 is zero"},
      {"\xff\xfe"
       "1\0,"s,
       "byte 4: the UTF-16LE text is truncated"},
  };
  for (const auto& sample : cases) {
    const std::string message = refusal([&] { read_table(sample.first); });
    EXPECT_NE(message.find(sample.second), std::string::npos) << sample.first << "\n" << message;
  }
}

TEST(TextReader, OptionsSettleWhatIsAmbiguous) {
  EXPECT_EQ(read_table("1,234;5", {{}, ',', {}, {}}).values, (Values{1.234, 5}));
  EXPECT_EQ(read_table("1,234;5", {{}, '.', {}, {}}).values, (Values{1234, 5}));
  EXPECT_EQ(read_table("1,5\n2,05\n", {';', {}, {}, {}}).values, (Values{1.5, 2.05}));
  EXPECT_EQ(read_table("1,5\n2,05\n", {{}, ',', {}, {}}).values, (Values{1.5, 2.05}));
  EXPECT_EQ(read_table("1,5\n2,05\n", {',', {}, {}, {}}).values, (Values{1, 5, 2, 5}));
  EXPECT_EQ(read_table("0,1\n.5,2\n", {{}, {}, 0, {}}).values, (Values{0, 1, 0.5, 2}));
  EXPECT_EQ(read_table("0,1\n.5,2\n", {{}, {}, 1, {}}).values, (Values{0.5, 2}));
  EXPECT_EQ(read_table("name,x\nfirst,1\nsecond,2\n", {{}, {}, {}, 1}).values, (Values{1, 2}));
}

TEST(TextReader, TellsOfWhatMayHaveBeenData) {
  using Notes = std::vector<std::string>;
  EXPECT_EQ(read_table("x,y\n1,2\n").notes, Notes{});
  EXPECT_EQ(read_table("Year,2024\n\n1,2,3\n").notes, Notes{"line 1 is taken for a title or header"});
  EXPECT_EQ(read_table("x\nl.5\n2\n").notes, Notes{"line 2 is taken for a title or header"});
  const Notes gap = {"line 2 is empty, and is passed over like any other such line"};
  EXPECT_EQ(read_table("1\n\n2\n\n3\n").notes, gap);
  EXPECT_EQ(read_table("1,2\n,\n3,4\n").notes, gap);
  EXPECT_EQ(read_table("1,2\n\n3,4\n").notes, Notes{});
  EXPECT_EQ(read_table(",x\n0,2\n").notes, Notes{"column 1 has no name in the header, and is taken for row labels"});
}

std::string npy(const std::string& dictionary, std::size_t data_bytes, char version = 1) {
  const std::string length =
      std::string{static_cast<char>(dictionary.size())} + std::string(version == 1 ? 1 : 3, '\0');
  return std::string(npy_magic) + version + '\0' + length + dictionary + std::string(data_bytes, '\1');
}

std::string with_shape(const std::string& shape, const std::string& type = "'<f8'") {
  return "{'descr': " + type + ", 'fortran_order': False, 'shape': " + shape + ", }\n";
}

NpyHeader parse(const std::string& bytes) { return parse_npy_header(bytes, static_cast<Index>(bytes.size())); }

TEST(NpyHeader, ReadsWhatOtherWritersProduce) {
  const std::string bytes = npy(R"({"shape":(2L,3L),"fortran_order":True,"descr":">c8"})", 48, 3);
  const NpyHeader header = parse(bytes);
  EXPECT_EQ(header.layout.shape, (Shape{2, 3}));
  EXPECT_EQ(header.layout.type, TILEMUL_COMPLEX64);
  EXPECT_TRUE(header.layout.column_major);
  EXPECT_EQ(header.data_offset, static_cast<Index>(bytes.size()) - 48);
}

TEST(NpyHeader, NeedsOnlyTheStartOfAHugeFile) {
  const std::string start = npy(with_shape("(1000000, 1000000)"), 0);
  const auto offset = static_cast<Index>(start.size());
  EXPECT_EQ(parse_npy_header(start, offset + 8'000'000'000'000).data_offset, offset);
}

TEST(NpyHeader, NamesThePlaceAndCauseOfEachRefusal) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"1,2\n", "not a .npy file"},
      {npy(with_shape("(2, 3)"), 48, 4), "byte 6: the .npy version is 4.0"},
      {npy(with_shape("(2, 3)"), 47), "needs 48 bytes, but 47 follow it: the file is truncated"},
      {npy(with_shape("(2, 3)"), 49), "holds several arrays"},
      {npy(with_shape("(4294967296, 4294967296)"), 0), "more bytes than any file holds"},
      {npy(with_shape("(2, -3)"), 0), "byte 64: expected a size"},
      {npy(with_shape("(99999999999999999999,)"), 0), "expected a size"},
      {npy(with_shape("(1,)", "'<i8'"), 8), "'<i8' (integers)"},
      {npy(with_shape("(1,)", "'|O'"), 8), "'|O'"},
      {npy(with_shape("(1,)", "[('x', '<f8')]"), 8), "records"},
      {npy("{'descr': '<f8', 'shape': ()}", 8), "lacks the key 'fortran_order'"},
      {npy("{'shape': (), 'shape': ()}", 8), "repeated key 'shape'"},
      {npy(with_shape("()") + "x", 8), "expected nothing more"},
      {std::string(npy_magic) + "\2\0\xff\xff\xff\xff{"s, "the header reaches to byte 4294967307"},
  };
  for (const auto& sample : cases) {
    const std::string message = refusal([&] { parse(sample.first); });
    EXPECT_NE(message.find(sample.second), std::string::npos) << sample.second << "\n" << message;
  }
}

TEST(NpyHeader, EveryCutIsCalledATruncation) {
  const std::string bytes = npy(with_shape("(2, 3)"), 48, 2);
  for (std::size_t size = 0; size < bytes.size(); ++size)
    EXPECT_NE(refusal([&] { parse(bytes.substr(0, size)); }).find("truncated"), std::string::npos) << size;
}

/// Damages the samples at random. Both outcomes must be common, or the test would not reach far into the reader.
template <class Check>
void mutate(const std::vector<std::string>& samples, const Check& check) {
  constexpr int rounds = 20'000;
  std::mt19937 random(1);
  const auto below = [&](std::size_t limit) { return random() % limit; };
  int accepted = 0;
  for (int round = 0; round < rounds; ++round) {
    std::string bytes = samples[below(samples.size())];
    for (std::size_t edits = 1 + below(3); edits > 0; --edits) {
      const std::string& donor = samples[below(samples.size())];
      const std::string piece =
          below(4) == 0 ? std::string{static_cast<char>(random())} : donor.substr(below(donor.size()), below(4));
      bytes.replace(below(bytes.size() + 1), below(2) == 0 ? piece.size() : below(4), piece);
    }
    const std::vector<char> exact(bytes.begin(), bytes.end());  // with no terminator to hide an overrun
    ASSERT_NO_THROW(accepted += check({exact.data(), exact.size()}) ? 1 : 0) << excerpt(bytes) << " in round " << round;
  }
  EXPECT_GT(accepted, rounds / 20);
  EXPECT_LT(accepted, rounds - rounds / 20);
}

TEST(Mutation, DamagedTextIsReadOrRefused) {
  mutate(spellings(), [](std::string_view bytes) { return check_text(bytes); });
}

TEST(Mutation, DamagedNpyIsReadOrRefused) {
  mutate({npy(with_shape("(2, 3)"), 48), npy(with_shape("(3, 1)", "'>c8'"), 24, 2),
          npy(with_shape("(5,)", "'<f4'"), 20, 3)},
         [](std::string_view bytes) { return check_npy(bytes); });
}

}  // namespace
}  // namespace tilemul::files
