/**
 * Who may come in: the node's secret and certificate, which it reads again when their files change,
 * its users, and the links that must end when a secret is no longer good. Any thread may use it,
 * and one of its own watches the files.
 */
@NullMarked
package io.batonkv.server.access;

import org.jspecify.annotations.NullMarked;
