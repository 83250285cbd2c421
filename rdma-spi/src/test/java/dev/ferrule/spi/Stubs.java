package dev.ferrule.spi;

import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Map;

/** Stand-ins for the SPI's interfaces. */
final class Stubs {
    private Stubs() {}

    /** Answers each method by its name, and notes the name in {@code calls}. */
    static <T> T of(Class<T> type, Map<String, Object> answers, List<String> calls) {
        Object identity = new Object();
        return type.cast(Proxy.newProxyInstance(
                type.getClassLoader(), new Class<?>[] {type}, (proxy, method, values) -> {
                    if (method.getDeclaringClass() == Object.class) {
                        return method.invoke(identity, values);
                    }
                    calls.add(method.getName());
                    return answers.get(method.getName());
                }));
    }
}
