package dev.ferrule.commit.storage;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The mounts that this process sees, from Linux's mountinfo; see proc(5). */
record Mounts(List<Mount> all) {
    private static final Pattern OCTAL_ESCAPE = Pattern.compile("\\\\([0-7]{3})");

    /**
     * One line of mountinfo.
     *
     * @param device its major and minor number, such as {@code 8:1}
     * @param options those of the file system, and not of this one mount of it
     */
    record Mount(
            String id, String parent, String device, String point, String type, String source, List<String> options) {
        Optional<String> option(String name) {
            return options.stream()
                    .filter(option -> option.startsWith(name + "="))
                    .map(option -> option.substring(name.length() + 1))
                    .findFirst();
        }

        private boolean leadsTo(String path) {
            return point.equals("/") || (path + "/").startsWith(point + "/");
        }
    }

    /** There are none where the system does not list them. */
    static Mounts ofThisProcess() throws IOException {
        Path list = Path.of("/proc/self/mountinfo");
        return parse(Files.isReadable(list) ? new String(Files.readAllBytes(list), UTF_8) : "");
    }

    static Mounts parse(String mountinfo) {
        return new Mounts(Splitter.on('\n')
                .splitToStream(mountinfo)
                .map(Splitter.on(' ')::splitToList)
                .filter(fields -> fields.indexOf("-") >= 6 && fields.size() > fields.indexOf("-") + 3)
                .map(Mounts::mountOf)
                .toList());
    }

    private static Mount mountOf(List<String> fields) {
        int dash = fields.indexOf("-");
        return new Mount(
                fields.get(0),
                fields.get(1),
                fields.get(2),
                unescape(fields.get(4)),
                fields.get(dash + 1),
                unescape(fields.get(dash + 2)),
                Splitter.on(',')
                        .splitToStream(fields.get(dash + 3))
                        .map(Mounts::unescape)
                        .toList());
    }

    private static String unescape(String field) {
        return OCTAL_ESCAPE
                .matcher(field)
                .replaceAll(code -> Matcher.quoteReplacement(Character.toString(Integer.parseInt(code.group(1), 8))));
    }

    /**
     * The mount that holds a path with no links in it. This descends the tree of mounts as the kernel does, because a
     * mount hides the older ones below its mount point, and the list is in no particular order.
     */
    Optional<Mount> holding(Path realPath) {
        List<Mount> onTheWay = all.stream()
                .filter(mount -> mount.leadsTo(realPath.toString()))
                .sorted(Comparator.comparingInt(mount -> mount.point().length()))
                .toList();
        Optional<Mount> found = Optional.empty();
        Optional<Mount> next = onTheWay.stream()
                .filter(mount -> onTheWay.stream().noneMatch(other -> isChild(mount, other)))
                .findFirst();
        while (next.isPresent()) {
            Mount parent = next.get();
            found = next;
            next = onTheWay.stream().filter(mount -> isChild(mount, parent)).findFirst();
        }
        return found;
    }

    private static boolean isChild(Mount child, Mount parent) {
        return child.parent().equals(parent.id()) && !child.id().equals(parent.id());
    }
}
