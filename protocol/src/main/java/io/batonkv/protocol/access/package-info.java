/** Users, and what each may do. All are values, which any thread may use. */
@NullMarked
package io.batonkv.protocol.access;

import org.jspecify.annotations.NullMarked;
