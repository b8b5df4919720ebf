/* Calls MPI_Comm_size once from each of THOUSANDS * 1024 places. */
#include <mpi.h>
#include <stdio.h>

#ifndef THOUSANDS
#define THOUSANDS 1
#endif
#define TEXT(number) #number
#define REPEAT(times) ".rept " TEXT(times) " * 1024\n"

#ifdef __x86_64__
#define CALL "mov %rbx, %rdi; mov %rsp, %rsi; call MPI_Comm_size@PLT\n"
#define BEGIN "push %rbx; sub $16, %rsp; mov %rdi, %rbx\n"
#define END "add $16, %rsp; pop %rbx; ret\n"
#else
#define CALL "mov x0, x19; add x1, sp, 16; bl MPI_Comm_size\n"
#define BEGIN "stp x19, x30, [sp, -32]!; mov x19, x0\n"
#define END "ldp x19, x30, [sp], 32; ret\n"
#endif

/* A compiler takes many seconds over so many calls. */
void call_from_everywhere(MPI_Comm comm);
__asm__(".text\ncall_from_everywhere:\n" BEGIN REPEAT(THOUSANDS) CALL ".endr\n" END);

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    call_from_everywhere(MPI_COMM_WORLD);
    puts("done");
    MPI_Finalize();
    return 0;
}
