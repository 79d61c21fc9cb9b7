package io.batonkv.server.access;

import io.batonkv.transport.connect.Secret;
import io.batonkv.transport.tls.TlsMode;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * What a node proves itself with.
 *
 * @param secret as it was first read, which is all there is of a file that is a pipe
 * @param certificate null for a passing one, and then so is the key
 * @param authority null to accept any certificate from the nodes that it dials
 */
public record AccessSettings(
    Secret secret,
    @Nullable Path secretFile,
    TlsMode tls,
    @Nullable Path certificate,
    @Nullable Path key,
    @Nullable Path authority) {}
