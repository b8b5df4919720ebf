/* Greedy matching into blocks with dynamic Huffman codes, as RFC 1950 and RFC 1951 define them. */
#include "runtime/format/deflate.h"

#include <endian.h>
#include <libdeflate.h>

#include "runtime/format/rows.h"

enum {
    WINDOW = 32768,
    LONGEST_COPY = 258,
    END_OF_BLOCK = 256,
    LETTERS = 286, /* literals, the end, and lengths */
    DISTANCES = 30,
    HEADER_SYMBOLS = 19,

    HASH_BITS = 12,
    SHORTEST_MATCH = 6, /* a shorter one costs more than the literals of a plane of noise */
    COPIES_PER_MATCH = 256,
    BLOCK_TOKENS = 512, /* fewer do not pay for a code of their own */
};

/* A literal if the distance is 0, and otherwise a copy. */
struct token {
    uint16_t value, distance;
};

struct rs_deflater {
    uint32_t latest[1 << HASH_BITS]; /* where each hash was last seen */
    struct token tokens[BLOCK_TOKENS + RS_MAX_PLANE + COPIES_PER_MATCH];
};

struct rs_deflater *rs_deflater_new(void)
{
    return malloc(sizeof(struct rs_deflater));
}

struct bits {
    uint8_t *at;
    uint64_t pending;
    unsigned count; /* below 8 between calls */
};

static inline void put(struct bits *out, uint64_t value, unsigned count)
{
    out->pending |= value << out->count;
    out->count += count;
    memcpy(out->at, &out->pending, sizeof out->pending);
    out->at += out->count / 8;
    out->pending >>= out->count & ~7U;
    out->count %= 8;
}

struct code {
    uint32_t uses[LETTERS];
    uint16_t words[LETTERS]; /* first bit lowest */
    uint8_t lengths[LETTERS];
};

enum { SYMBOL_BITS = 9, SYMBOL_MASK = (1 << SYMBOL_BITS) - 1 };

static int ascending(const void *a, const void *b)
{
    return RS_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Huffman's algorithm on sorted leaves, with their uses divided by 2^`flatten`. Returns the depth.
 */
static unsigned find_lengths(struct code *code, const uint32_t *leaves, int count, int flatten)
{
    uint32_t weights[2 * LETTERS];
    uint16_t parents[2 * LETTERS], depths[2 * LETTERS];
    int leaf = 0, inner = count, root = 2 * count - 2;
    unsigned deepest = 0;

    for (int i = 0; i < count; i++)
        weights[i] = RS_MAX(leaves[i] >> SYMBOL_BITS >> flatten, 1);
    for (int node = count; node <= root; node++) {
        weights[node] = 0;
        for (int side = 0; side < 2; side++) {
            int child = leaf < count && (inner == node || weights[leaf] <= weights[inner])
                            ? leaf++
                            : inner++;
            weights[node] += weights[child];
            parents[child] = node;
        }
    }
    depths[root] = 0;
    for (int node = root - 1; node >= 0; node--) {
        depths[node] = depths[parents[node]] + 1;
        deepest = RS_MAX(deepest, depths[node]);
        if (node < count)
            code->lengths[leaves[node] & SYMBOL_MASK] = depths[node];
    }
    return deepest;
}

static uint16_t reversed(unsigned word, unsigned length)
{
    word = (word & 0x5555) << 1 | (word >> 1 & 0x5555);
    word = (word & 0x3333) << 2 | (word >> 2 & 0x3333);
    word = (word & 0x0f0f) << 4 | (word >> 4 & 0x0f0f);
    return __builtin_bswap16(word) >> (16 - length);
}

static void make_code(struct code *code, int symbols, unsigned longest)
{
    uint32_t leaves[LETTERS];
    unsigned next[17] = {0};
    int count = 0;

    for (int symbol = 0; symbol < symbols; symbol++)
        if (code->uses[symbol])
            leaves[count++] = code->uses[symbol] << SYMBOL_BITS | symbol;
    /* A code must be complete, which takes two symbols. */
    for (int symbol = 0; count < 2; symbol++)
        if (!code->uses[symbol])
            leaves[count++] = symbol;
    qsort(leaves, count, sizeof *leaves, ascending);
    for (int flatten = 0; find_lengths(code, leaves, count, flatten) > longest;)
        flatten++;

    for (int i = 0; i < count; i++)
        next[code->lengths[leaves[i] & SYMBOL_MASK] + 1]++;
    for (unsigned length = 2; length <= longest; length++)
        next[length] = (next[length - 1] + next[length]) * 2;
    for (int symbol = 0; symbol < symbols; symbol++)
        if (code->lengths[symbol])
            code->words[symbol] = reversed(next[code->lengths[symbol]]++, code->lengths[symbol]);
}

/* A symbol, and the bits that follow it. */
struct symbol {
    unsigned number, extra, extra_bits;
};

static inline void put_symbol(struct bits *out, const struct code *code, struct symbol symbol)
{
    unsigned length = code->lengths[symbol.number];
    put(out, code->words[symbol.number] | (uint64_t)symbol.extra << length,
        length + symbol.extra_bits);
}

/* Lengths and distances are numbered like floats, with 2 and 1 bits of mantissa. */
static inline struct symbol as_float(unsigned first, unsigned value, unsigned mantissa)
{
    unsigned exponent = 31 - __builtin_clz(value | 1U << mantissa) - mantissa;
    return (struct symbol){first + (exponent << mantissa) + (value >> exponent),
                           value & ((1U << exponent) - 1), exponent};
}

static inline struct symbol letter_of(struct token token)
{
    if (!token.distance)
        return (struct symbol){.number = token.value};
    if (token.value == LONGEST_COPY)
        return (struct symbol){.number = LETTERS - 1};
    return as_float(END_OF_BLOCK + 1, token.value - 3, 2);
}

static inline struct symbol distance_of(struct token token)
{
    return as_float(0, token.distance - 1, 1);
}

/* The lengths of both codes, with runs of zeros shortened, in a third code. */
static void put_codes(struct bits *out, const struct code *letters, const struct code *distances)
{
    static const uint8_t order[HEADER_SYMBOLS] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                  11, 4,  12, 3, 13, 2, 14, 1, 15};
    uint8_t lengths[LETTERS + DISTANCES];
    struct symbol symbols[LETTERS + DISTANCES];
    struct code code = {0};
    size_t count = 0;

    memcpy(mempcpy(lengths, letters->lengths, LETTERS), distances->lengths, DISTANCES);
    for (unsigned at = 0; at < sizeof lengths; count++) {
        unsigned zeros = 0;
        while (at + zeros < sizeof lengths && zeros < 138 && !lengths[at + zeros])
            zeros++;
        symbols[count] = zeros >= 11  ? (struct symbol){18, zeros - 11, 7}
                         : zeros >= 3 ? (struct symbol){17, zeros - 3, 3}
                                      : (struct symbol){.number = lengths[at]};
        code.uses[symbols[count].number]++;
        at += zeros >= 3 ? zeros : 1;
    }
    make_code(&code, HEADER_SYMBOLS, 7);

    put(out, LETTERS - 257, 5);
    put(out, DISTANCES - 1, 5);
    put(out, HEADER_SYMBOLS - 4, 4);
    for (size_t i = 0; i < HEADER_SYMBOLS; i++)
        put(out, code.lengths[order[i]], 3);
    for (size_t i = 0; i < count; i++)
        put_symbol(out, &code, symbols[i]);
}

static void put_block(struct bits *stream, const struct token *first, const struct token *end,
                      bool is_last)
{
    enum { DYNAMIC_CODES = 2 };
    struct code letters = {.uses[END_OF_BLOCK] = 1}, distances = {0};

    for (const struct token *token = first; token < end; token++) {
        letters.uses[letter_of(*token).number]++;
        if (token->distance)
            distances.uses[distance_of(*token).number]++;
    }
    make_code(&letters, LETTERS, 15);
    make_code(&distances, DISTANCES, 15);
    put(stream, is_last | DYNAMIC_CODES << 1, 3);
    put_codes(stream, &letters, &distances);

    struct bits out = *stream; /* a copy can stay in registers */
    for (const struct token *at = first; at < end; at++) {
        struct token token = *at;
        put_symbol(&out, &letters, letter_of(token));
        if (token.distance)
            put_symbol(&out, &distances, distance_of(token));
    }
    put_symbol(&out, &letters, (struct symbol){.number = END_OF_BLOCK});
    *stream = out;
}

static inline uint64_t word_at(const uint8_t *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

static inline uint64_t key_at(const uint8_t *at)
{
    return word_at(at) << (64 - 8 * SHORTEST_MATCH);
}

/* The distance to an earlier copy of the bytes at `at`, or 0. Reads one byte before and 9 on. */
static inline size_t find_match(struct rs_deflater *deflater, const uint8_t *in, size_t at)
{
    uint64_t key = key_at(in + at);
    if (key == key_at(in + at - 1))
        return 1;

    uint32_t *latest = &deflater->latest[key * 0x9e3779b97f4a7c15 >> (64 - HASH_BITS)];
    size_t distance = at - *latest;
    *latest = at;
    if (key != key_at(in + at - distance) || distance > WINDOW)
        return 0;
    /* A run is cheapest as one literal and copies from next door. */
    return word_at(in + at) == word_at(in + at + 1) ? 0 : distance;
}

static size_t match_length(const uint8_t *at, size_t distance, size_t limit)
{
    size_t length = 0;

    for (; length + 8 <= limit; length += 8) {
        uint64_t difference = word_at(at + length) ^ word_at(at + length - distance);
        if (difference)
            return length + __builtin_ctzll(difference) / 8;
    }
    return length;
}

size_t rs_deflate(struct rs_deflater *deflater, const void *bytes, size_t size, size_t plane,
                  void *out)
{
    static const uint8_t zlib_header[] = {0x78, 0x01};
    const uint8_t *in = bytes;
    struct bits stream = {.at = mempcpy(out, zlib_header, sizeof zlib_header)};
    struct token *token = deflater->tokens;

    memset(deflater->latest, 0, sizeof deflater->latest);
    for (size_t at = 0; at < size;) {
        for (size_t end = RS_MIN(size, (at / plane + 1) * plane); at < end;) {
            size_t distance = at && size - at > 8 ? find_match(deflater, in, at) : 0;
            if (!distance) {
                *token++ = (struct token){.value = in[at++]};
                continue;
            }
            size_t left =
                match_length(in + at, distance, RS_MIN(size - at, COPIES_PER_MATCH * LONGEST_COPY));
            for (size_t length; left >= 3; left -= length, at += length) {
                length = RS_MIN(left, LONGEST_COPY);
                *token++ = (struct token){length, distance};
            }
        }
        if (at == size || token - deflater->tokens >= BLOCK_TOKENS) {
            put_block(&stream, deflater->tokens, token, at == size);
            token = deflater->tokens;
        }
    }
    put(&stream, 0, -stream.count % 8);
    put(&stream, htobe32(libdeflate_adler32(1, in, size)), 32);
    return stream.at - (uint8_t *)out;
}
