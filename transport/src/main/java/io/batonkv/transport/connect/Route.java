package io.batonkv.transport.connect;

/**
 * How a client reaches a node.
 *
 * @param node the address that answered
 * @param reason why this fabric and no other, in words for the user
 * @param emulated whether the device is software, whose timings are not a NIC's
 */
public record Route(String node, String fabric, String reason, boolean emulated) {}
