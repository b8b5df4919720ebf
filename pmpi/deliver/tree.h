/* The shape of the tree: each member heads a run of members, and parts the rest among children. */
#ifndef RS_TREE_H
#define RS_TREE_H

enum { RS_FAN_IN = 16 };

/* How many of the `size` members under one head go to each of its children, but for the last. */
static inline int rs_tree_share(int size)
{
    return size < 2 ? 1 : (size - 2) / RS_FAN_IN + 1;
}

/* The parent of `member` among `*size`, or -1. Sets `*size` to the length of the member's run. */
static inline int rs_tree_parent(int member, int *size)
{
    int parent = -1;

    for (int head = 0; head < member;) {
        int share = rs_tree_share(*size), end = head + *size;
        parent = head;
        head += 1 + (member - head - 1) / share * share;
        *size = share < end - head ? share : end - head;
    }
    return parent;
}

#endif
