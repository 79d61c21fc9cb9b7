/** What an operator asks of a running cluster. It blocks its caller, and has a loop of its own. */
@NullMarked
package io.batonkv.server.admin;

import org.jspecify.annotations.NullMarked;
