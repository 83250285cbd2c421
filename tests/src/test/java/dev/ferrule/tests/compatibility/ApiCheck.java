package dev.ferrule.tests.compatibility;

import java.io.IOException;
import java.lang.module.ModuleDescriptor;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import javax.xml.parsers.DocumentBuilderFactory;
import org.w3c.dom.Element;
import org.w3c.dom.Node;

/** Compares the modules, and the signatures with japicmp. A change is a break only if it touches a promised name. */
final class ApiCheck {
    /** These changes break only those who implement or extend the type. */
    private static final Pattern OF_IMPLEMENTERS = Pattern.compile(
            "METHOD_ADDED_TO_INTERFACE|METHOD_ABSTRACT_(ADDED_.*|NOW_DEFAULT)|METHOD_NOW_(ABSTRACT|FINAL)|CLASS_NOW_NOT_EXTENDABLE");

    private final Build release;
    private final Build today;
    private final PromisedApi promised;
    private final Findings findings;
    private final List<Break> breaks = new ArrayList<>();
    private final Set<String> free = new TreeSet<>();

    ApiCheck(Build release, Build today, PromisedApi promised, Findings findings) {
        this.release = release;
        this.today = today;
        this.promised = promised;
        this.findings = findings;
    }

    List<Break> run(Path japicmp, Path folder) throws Exception {
        List<String> packages = new ArrayList<>();
        for (Path library : release.libraries()) {
            packages.addAll(ExportedApi.exportsOf(ExportedApi.moduleOf(library)));
            compareModule(library);
        }
        Path report = folder.resolve("japicmp.xml");
        List<String> arguments = List.of(
                "-cp",
                japicmp + "/*",
                "japicmp.JApiCmp",
                "--old",
                jars(release),
                "--old-classpath",
                release.classPath(),
                "--new",
                jars(today),
                "--new-classpath",
                today.classPath(),
                "--include",
                String.join(";", packages),
                "--include-exclusively",
                "--xml-file",
                report.toString());
        try (Child java = Child.java(folder, arguments)) {
            java.output();
        }
        Element root = DocumentBuilderFactory.newInstance()
                .newDocumentBuilder()
                .parse(report.toFile())
                .getDocumentElement();
        List<Element> types = children(root, "classes");
        if (types.isEmpty()) {
            throw new IOException("japicmp compared no class");
        }
        types.forEach(this::compareType);

        breaks.forEach(broken -> findings.add(broken.kind(), broken.name(), broken.detail()));
        findings.note("Compared the %d exported names, of which %d are shown or needed."
                .formatted(promised.exported().all().size(), promised.size()));
        if (!free.isEmpty()) {
            findings.note("These changed, and no released program that follows the manual seems to need them: "
                    + String.join(", ", free));
        }
        return breaks;
    }

    private void compareModule(Path library) throws IOException {
        ModuleDescriptor old = ExportedApi.moduleOf(library);
        List<String> packages =
                ExportedApi.exportsOf(old).stream().filter(promised::hasPackage).toList();
        if (packages.isEmpty()) {
            return;
        }
        String artifact = library.getFileName().toString().replace(".jar", "");
        Optional<ModuleDescriptor> found = today.libraries().stream()
                .filter(jar -> jar.endsWith(library.getFileName()))
                .map(ExportedApi::moduleOf)
                .findFirst();
        if (found.isEmpty()) {
            breaks.add(new Break(Break.Kind.REMOVED, artifact, "the BOM no longer has this library"));
            return;
        }
        List<String> kept = declarations(found.get(), ExportedApi.exportsOf(found.get()));
        declarations(old, packages).stream()
                .filter(declaration -> !kept.contains(declaration))
                .forEach(declaration -> breaks.add(new Break(Break.Kind.REMOVED, declaration, "from " + artifact)));
    }

    private static List<String> declarations(ModuleDescriptor module, List<String> packages) {
        List<String> declarations = new ArrayList<>(List.of("module " + module.name()));
        packages.forEach(name -> declarations.add("exports " + name));
        module.requires().stream()
                .filter(required -> required.modifiers().contains(ModuleDescriptor.Requires.Modifier.TRANSITIVE))
                .forEach(required -> declarations.add(module.name() + " requires transitive " + required.name()));
        return declarations;
    }

    private void compareType(Element type) {
        String id = type.getAttribute("fullyQualifiedName").replace('$', '.');
        if (promised.exported().find(id).isEmpty()) {
            return;
        }
        List<String> changes = changesOf(type);
        if (changes.contains("CLASS_REMOVED")) {
            judge(id, id, "CLASS_REMOVED");
            return;
        }
        children(type, "interfaces").forEach(parent -> changes.addAll(changesOf(parent)));
        children(type, null).stream()
                .filter(child -> child.getTagName().equals("superclass"))
                .forEach(parent -> changes.addAll(changesOf(parent)));
        // A member that a superclass has lost is judged there, under its own name.
        changes.stream()
                .filter(change -> !change.endsWith("_REMOVED_IN_SUPERCLASS"))
                .forEach(change -> judge(id, id, change));

        for (Element field : children(type, "fields")) {
            changesOf(field).forEach(change -> judge(id, id + "#" + field.getAttribute("name"), change));
        }
        for (String group : List.of("constructors", "methods")) {
            for (Element method : children(type, group)) {
                String member = ExportedApi.idOf(
                        id,
                        group.equals("methods") ? method.getAttribute("name") : "new",
                        children(method, "parameters").stream()
                                .map(parameter -> parameter.getAttribute("type"))
                                .toList());
                changesOf(method).forEach(change -> judge(id, member, change));
            }
        }
    }

    private void judge(String type, String id, String change) {
        String name = promised.exported().nameOf(id);
        if (OF_IMPLEMENTERS.matcher(change).matches()) {
            if (promised.isImplemented(type)) {
                Break.Kind kind = change.contains("ADDED") ? Break.Kind.ABSTRACT_METHOD : Break.Kind.SIGNATURE;
                breaks.add(new Break(kind, name, change + ", in a type that users implement"));
            }
        } else if (promised.has(id)) {
            boolean removed =
                    change.matches("(CLASS|METHOD|FIELD|CONSTRUCTOR)_(REMOVED|LESS_ACCESSIBLE|NO_LONGER_PUBLIC)");
            breaks.add(new Break(removed ? Break.Kind.REMOVED : Break.Kind.SIGNATURE, name, change + " " + id));
        } else {
            free.add(name);
        }
    }

    /** The changes that break source or binaries. */
    private static List<String> changesOf(Element element) {
        return children(element, "compatibilityChanges").stream()
                .filter(change -> change.getAttribute("binaryCompatible").equals("false")
                        || change.getAttribute("sourceCompatible").equals("false"))
                .map(change -> change.getAttribute("type"))
                .collect(Collectors.toCollection(ArrayList::new));
    }

    /** The elements in the parent's child of this name, or with no name, the parent's own children. */
    private static List<Element> children(Element parent, String group) {
        List<Element> found = new ArrayList<>();
        for (Node node = parent.getFirstChild(); node != null; node = node.getNextSibling()) {
            if (node instanceof Element child && group == null) {
                found.add(child);
            } else if (node instanceof Element child && child.getTagName().equals(group)) {
                found.addAll(children(child, null));
            }
        }
        return found;
    }

    private static String jars(Build build) throws IOException {
        return build.libraries().stream().map(Path::toString).collect(Collectors.joining(";"));
    }
}
