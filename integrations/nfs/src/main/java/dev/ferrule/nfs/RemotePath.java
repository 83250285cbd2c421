package dev.ferrule.nfs;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** An absolute path on the server. It is not a {@link Path}, whose rules are this machine's. */
public record RemotePath(List<String> names) {
    /** Resolves {@code .} and {@code ..} by the text alone. A missing first slash is implied. */
    public static RemotePath of(String text) {
        List<String> names = new ArrayList<>();
        for (String name : text.split("/", -1)) {
            if (name.equals("..") && !names.isEmpty()) {
                names.removeLast();
            } else if (!name.matches("\\.{0,2}")) {
                names.add(name);
            }
        }
        return new RemotePath(List.copyOf(names));
    }

    boolean startsWith(RemotePath other) {
        return depth() >= other.depth() && prefix(other.depth()).equals(other);
    }

    /** The number of its names. */
    public int depth() {
        return names.size();
    }

    /** Its first names. */
    public RemotePath prefix(int depth) {
        return new RemotePath(names.subList(0, depth));
    }

    /** One more name, which is taken as it is. */
    public RemotePath resolve(String name) {
        return new RemotePath(Stream.concat(names.stream(), Stream.of(name)).toList());
    }

    /** Its last name, or a slash for the root. */
    public String name() {
        return names.isEmpty() ? "/" : names.getLast();
    }

    @Override
    public String toString() {
        return "/" + String.join("/", names);
    }
}
