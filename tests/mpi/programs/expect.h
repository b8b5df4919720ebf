/*
 * For programs that state their own answers. Each rank writes them to expected.RANK, where
 * answers.py compares them with the profile.
 */
#ifndef EXPECT_H
#define EXPECT_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank;
static FILE *answers;

/* Makes the call, whose site is to get these bytes. */
#define MOVES(sent, received, call) (expect_call(__LINE__, #call, sent, received), call)

/* Makes a call that sends one message to, or gets one from, a rank of the world. */
#define SENDS(peer, bytes, call) (expect_message("sent", peer, bytes), MOVES(bytes, 0, call))
#define GETS(peer, bytes, call) (expect_message("received", peer, bytes), MOVES(0, bytes, call))

#define CHECK(condition) check(condition, __LINE__)

static inline void check(int holds, int line)
{
    if (!holds) {
        fprintf(stderr, "the check on line %d failed\n", line);
        exit(1);
    }
}

static inline void expect_call(int line, const char *call, long long sent, long long received)
{
    fprintf(answers, "call %d %.*s %lld %lld\n", line, (int)strcspn(call, "("), call, sent,
            received);
}

static inline void expect_message(const char *how, int peer, long long bytes)
{
    fprintf(answers, "%s %d %lld\n", how, peer, bytes);
}

static inline void expect_as(int world_rank)
{
    char name[32];

    rank = world_rank;
    snprintf(name, sizeof name, "expected.%d", rank);
    answers = fopen(name, "w");
    CHECK(answers != NULL);
}

static inline void start(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    expect_as(rank);
}

#endif
