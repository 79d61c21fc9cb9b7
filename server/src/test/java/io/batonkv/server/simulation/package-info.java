/**
 * A node's own storage code on one thread, in virtual time, and the seeded test of what it promises
 * when the process, the power or the disk fails.
 */
package io.batonkv.server.simulation;
