package io.batonkv.loadgen.tune;

import io.batonkv.server.serve.Setting;
import java.util.List;
import java.util.Map;

/**
 * What a tuning is asked for.
 *
 * @param settings those that it may change
 * @param held by name, the settings that stay fixed and on which the result depends
 * @param maxP99Micros infinite for no limit
 */
public record Goal(
    List<Setting<?>> settings,
    Map<String, String> held,
    int trials,
    double maxP99Micros,
    long seed) {}
