package io.batonkv.server.access;

import io.batonkv.protocol.access.Rights;
import io.batonkv.transport.connect.Login;
import java.util.function.BooleanSupplier;

/**
 * Who is at the other end of a control link.
 *
 * @param vouchedFor see {@link Access#canVouchFor}
 */
public record Caller(Login login, Rights rights, BooleanSupplier vouchedFor) {}
