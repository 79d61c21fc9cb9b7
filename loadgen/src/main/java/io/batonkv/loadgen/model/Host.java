package io.batonkv.loadgen.model;

import io.batonkv.transport.fabric.RegionMemory;
import org.jspecify.annotations.Nullable;

/**
 * The hardware at one end of a link.
 *
 * @param cpu null if it is unlimited
 * @param region what peers may READ; null on a client
 */
record Host(String name, Nic nic, @Nullable Cpu cpu, @Nullable RegionMemory region) {}
