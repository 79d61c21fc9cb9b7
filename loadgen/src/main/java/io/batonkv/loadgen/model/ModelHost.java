package io.batonkv.loadgen.model;

import io.batonkv.transport.link.RegionMemory;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The hardware at one end of a link.
 *
 * @param nics by rail
 * @param cpu null if it is unlimited
 * @param region what peers may READ; null on a client
 */
record ModelHost(String name, List<Nic> nics, @Nullable Cpu cpu, @Nullable RegionMemory region) {}
