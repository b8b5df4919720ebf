/* The commands of rankscope-write. argv[0] is the command's name. */
#ifndef RS_COMMANDS_H
#define RS_COMMANDS_H

/*
 * `deliver INPUT OUTPUT` is how a job ends: it converts a pack or a job's spool directory, prints
 * the absolute name that the file got, and removes the input.
 */
int rs_write_deliver(int argc, char **argv);

/* `rankscope recover` and `rankscope spools`. */
int rs_write_recover(int argc, char **argv);
int rs_write_spools(int argc, char **argv);

#endif
