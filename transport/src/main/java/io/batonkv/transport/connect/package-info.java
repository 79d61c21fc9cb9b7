/**
 * From an address to a link: the versioned handshake over TCP, the proof of the shared secret, and
 * the choice of fabric. A client's side runs on its loop thread; a node's has a thread of its own,
 * so that strangers never cost a worker anything.
 *
 * <pre>
 *  client: HELLO      whether it needs TLS
 *  node:   TERMS      whether TLS follows, as it does if either end needs it
 *          ...        the TLS handshake, inside which all the rest goes
 *  node:   CHALLENGE  nonce
 *  client: PROOF      user, nonce, intent, and a proof over both nonces and the certificate
 *  node:   WELCOME    its own proof, its greeting, each fabric's offer or why there is none
 *  client: CHOICE     a fabric, and that fabric's request
 *  node:   ANSWER     that fabric's answer
 * </pre>
 *
 * <p>In place of any of its messages the node may send REFUSAL, with a reason.
 *
 * <p>The tcp fabric is here too, since its link is the handshake's own socket.
 */
@NullMarked
package io.batonkv.transport.connect;

import org.jspecify.annotations.NullMarked;
