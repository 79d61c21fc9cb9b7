package io.batonkv.loadgen.model;

import io.batonkv.transport.link.RegionMemory;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The hardware of one worker or client. Several may have the same NICs.
 *
 * @param nics by rail
 * @param ports by rail; empty if the nodes' schedule has no use for datagrams
 * @param cpu null on a client that never pauses
 * @param region what peers may READ; null on a client
 */
record ModelHost(
    String name,
    List<Nic> nics,
    List<ModelPath.Port> ports,
    @Nullable Cpu cpu,
    @Nullable RegionMemory region) {}
