package io.batonkv.server.ops;

import io.batonkv.transport.connect.DialSettings;
import java.net.InetSocketAddress;
import java.util.List;

/** The seeds to try, in order, and how. */
public record BackupTarget(List<InetSocketAddress> nodes, DialSettings settings) {}
