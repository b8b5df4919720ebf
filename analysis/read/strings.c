/* Interns texts: a million threads have few distinct names and cpusets. */
#include "analysis/read/strings.h"

#include <jansson.h>

enum { LONGEST_CHARACTER = 4 };

/* Jansson is the judge, since it is Jansson that would refuse the text later. */
static bool is_utf8(const char *text, size_t size)
{
    json_t *string = json_stringn(text, size);
    bool valid = string;

    json_decref(string);
    return valid;
}

static void repair(char *text)
{
    for (size_t left = strlen(text), size; left; text += size, left -= size) {
        size_t longest = RS_MIN(left, LONGEST_CHARACTER);
        for (size = 1; size <= longest && !is_utf8(text, size);)
            size++;
        if (size > longest) {
            *text = '?';
            size = 1;
        }
    }
}

const char *rs_strings_keep(struct rs_strings *strings, const char *text)
{
    if (!text || !*text)
        return "";

    uint64_t hash = rs_hash_text(0, text), known = rs_map_get(&strings->by_hash, hash);
    if (known && !strcmp(strings->copies.items[known - 1], text))
        return strings->copies.items[known - 1];

    char *copy = rs_need(strdup(text));
    if (!is_utf8(copy, strlen(copy)))
        repair(copy);
    *RS_APPEND(strings->copies) = copy;
    rs_put(&strings->by_hash, hash, strings->copies.count);
    return copy;
}

void rs_strings_free(struct rs_strings *strings)
{
    for (size_t i = 0; i < strings->copies.count; i++)
        free(strings->copies.items[i]);
    free(strings->copies.items);
    rs_map_clear(&strings->by_hash);
}
