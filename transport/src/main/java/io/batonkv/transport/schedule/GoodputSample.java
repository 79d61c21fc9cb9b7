package io.batonkv.transport.schedule;

/**
 * What the senders did in a stretch of time under one window.
 *
 * @param goodput operations in a nanosecond
 * @param latencyNs what senders typically saw; zero if too few said
 * @param bestLatencyNs the least that any saw, which stands for an idle NIC's
 * @param busyLinks how many had something in flight at once, on average
 * @param links how many were connected at the end
 */
record GoodputSample(
    long endNs,
    double goodput,
    double latencyNs,
    long bestLatencyNs,
    double busyLinks,
    int links) {}
