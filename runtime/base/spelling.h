/* The nearest valid spelling of a word that the user got wrong. */
#ifndef RS_SPELLING_H
#define RS_SPELLING_H

/* Start with {.typed = word}, offer every valid spelling, then read `nearest`. */
struct rs_spelling {
    const char *typed;
    char nearest[128]; /* empty until a candidate has been offered */
    unsigned distance; /* edits between the two, letter case aside; a swap is one edit */
};

/* Keeps a copy of `candidate` if it is nearer than all before it. Long words are compared cut. */
void rs_spelling_offer(struct rs_spelling *spelling, const char *candidate);

#endif
