package io.batonkv.transport.rdma;

import java.time.Duration;

/**
 * How a link's packets travel, as its device reports it.
 *
 * @param mtu the most bytes that one packet carries
 * @param ackTimeout after which a packet is sent again
 */
public record RdmaPath(int mtu, int trafficClass, Duration ackTimeout) {}
