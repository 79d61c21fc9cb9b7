package io.batonkv.transport.schedule;

/** How a link sends its small calls. */
enum Mode {
  /** At once, on its own connection. */
  STANDING,

  /** In datagrams, one at a time. */
  DATAGRAMS,

  /** On its own connection, in turns. */
  TURNS
}
