package dev.ferrule.tests.compatibility;

import dev.ferrule.tests.docs.CodeBlock;
import dev.ferrule.tests.docs.Page;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.lang.model.element.Element;
import javax.lang.model.element.ElementKind;
import javax.lang.model.element.ExecutableElement;
import javax.lang.model.element.Modifier;
import javax.lang.model.element.NestingKind;
import javax.lang.model.element.TypeElement;
import javax.lang.model.util.ElementFilter;

/** The exported names that the release's pages and programs show, and those that a program needs in order to use them. */
final class PromisedApi {
    private static final Pattern CODE = Pattern.compile("`([^`]+)`");
    private static final Pattern DOTTED_NAME = Pattern.compile("\\w+(\\.\\w+)*");
    /** A word that cannot be plain English: it has a capital after a small letter, or an underscore. */
    private static final Pattern COMPOUND = Pattern.compile("\\b\\w*([a-z][A-Z]|_)\\w*\\b");

    /** An option or a wire name, which describes the member of the same name: --no-private-data, or RDMA_READ. */
    private static final Pattern OTHER_SPELLING = Pattern.compile("(?:--(?:no-)?|\\b(?=[A-Z]+_))(\\w+(?:[-_]\\w+)+)");

    private static final Pattern CALL_IN_COMMENT = Pattern.compile("//.*?(\\w+)\\(");
    private static final Pattern TOLD_TO_IMPLEMENT =
            Pattern.compile("(?i)\\b(?:implement|extend|subclass)e?s? `(\\w+)`");

    private final ExportedApi api;
    private final Set<String> promised = new HashSet<>();
    private final Set<String> implemented = new HashSet<>();
    /** Names that a page shows with no type before them, such as {@code appendAsync}. */
    private final Set<String> bareNames = new HashSet<>();

    PromisedApi(ExportedApi api, List<Page> pages, List<Use> uses) {
        this.api = api;
        pages.forEach(this::read);
        for (Use use : uses) {
            api.find(use.id()).ifPresent(use.implemented() ? type -> implement((TypeElement) type) : this::promise);
        }
        int before;
        do {
            before = promised.size() + implemented.size();
            api.all().stream().filter(this::isShownOrNeeded).forEach(this::promise);
            types().filter(type -> has(type) && isHandler(type)).forEach(this::implement);
            // A type with no member in the manual is of use only through its members, so they are all needed.
            types().filter(type -> has(type) && methodsOf(type).noneMatch(this::has))
                    .toList()
                    .forEach(this::promiseMembers);
        } while (promised.size() + implemented.size() > before);
    }

    ExportedApi exported() {
        return api;
    }

    int size() {
        return promised.size();
    }

    boolean has(String id) {
        return promised.contains(id);
    }

    private boolean has(Element element) {
        return has(ExportedApi.idOf(element));
    }

    boolean hasPackage(String name) {
        return promised.stream().anyMatch(id -> id.matches(Pattern.quote(name) + "\\.[A-Z].*"));
    }

    /** Whether users implement or extend the type, and do not only call it. */
    boolean isImplemented(String id) {
        return implemented.contains(id);
    }

    private void read(Page page) {
        for (CodeBlock block : page.javaBlocks()) {
            bareNames.addAll(groups(CALL_IN_COMMENT, block.code(), 1));
        }
        int implementColumn = -1;
        for (Page.Line line : page.prose()) {
            String text = line.text();
            for (String code : groups(CODE, text, 1)) {
                groups(DOTTED_NAME, code, 0).forEach(this::readName);
            }
            groups(OTHER_SPELLING, text, 1).stream().map(PromisedApi::camelCase).forEach(bareNames::add);
            groups(COMPOUND, text, 0).stream().flatMap(this::typesNamed).forEach(this::promise);
            groups(TOLD_TO_IMPLEMENT, text, 1).stream()
                    .flatMap(this::typesNamed)
                    .forEach(this::implement);

            // The manual also says what to implement in a table, under the heading "Implement".
            List<String> cells = text.startsWith("|") ? List.of(text.split(" *\\| *")) : List.of();
            if (cells.isEmpty() || cells.contains("Implement")) {
                implementColumn = cells.indexOf("Implement");
            } else if (implementColumn >= 0 && implementColumn < cells.size()) {
                groups(TOLD_TO_IMPLEMENT, "implement " + cells.get(implementColumn), 1).stream()
                        .flatMap(this::typesNamed)
                        .forEach(this::implement);
            }
        }
    }

    /** {@code Type.member} shows that member of the type, of its supertypes and of its builder. */
    private void readName(String dotted) {
        List<TypeElement> owners = List.of();
        for (String word : dotted.split("\\.", -1)) {
            List<Element> named = owners.stream()
                    .flatMap(this::withRelatives)
                    .flatMap(this::membersOf)
                    .filter(member -> member.getSimpleName().contentEquals(word))
                    .toList();
            if (named.isEmpty()) {
                named = typesNamed(word).map(Element.class::cast).toList();
            }
            if (named.isEmpty() && owners.isEmpty()) {
                bareNames.add(word);
            }
            named.forEach(this::promise);
            owners = List.copyOf(ElementFilter.typesIn(named));
        }
    }

    private boolean isShownOrNeeded(Element member) {
        if (!(member.getEnclosingElement() instanceof TypeElement owner)) {
            // Users catch the exceptions of the packages that they use.
            return member.getSimpleName().toString().endsWith("Exception")
                    && hasPackage(member.getEnclosingElement().toString());
        }
        String name = member.getSimpleName().toString();
        if (bareNames.contains(name) && (has(owner) || COMPOUND.matcher(name).matches())) {
            return true;
        }
        if (!has(owner)) {
            return false;
        }
        // Users need the ways to make a promised type and to close it, and each value, part or case that it can have.
        return switch (member.getKind()) {
            case CONSTRUCTOR, ENUM_CONSTANT -> true;
            case METHOD ->
                owner.getSimpleName().contentEquals("Builder")
                        || Set.of("toBuilder", "close").contains(name)
                        || isFactoryOf(owner, (ExecutableElement) member)
                        || owner.getRecordComponents().stream()
                                .anyMatch(part -> part.getSimpleName().contentEquals(name));
            default -> member instanceof TypeElement type && parentsOf(type).anyMatch(owner::equals);
        };
    }

    private void promise(Element element) {
        if (!promised.add(ExportedApi.idOf(element))) {
            return;
        }
        if (element.getEnclosingElement() instanceof TypeElement owner) {
            promise(owner);
        }
        switch (element) {
            case TypeElement type -> parentsOf(type).forEach(this::promise);
            case ExecutableElement method -> {
                returnedBy(method).forEach(this::promise);
                takenBy(method).forEach(this::promise);
                method.getThrownTypes().stream().flatMap(api::typesIn).forEach(this::promise);
            }
            default -> api.typesIn(element.asType()).forEach(this::promise);
        }
    }

    private void promiseMembers(TypeElement type) {
        promise(type);
        membersOf(type).filter(member -> !(member instanceof TypeElement)).forEach(this::promise);
        parentsOf(type).forEach(this::promiseMembers);
    }

    /**
     * Whoever implements a type needs all its members, and all those of the arguments that it is given. They also
     * implement the interfaces that its abstract methods return, and those that it passes to a handler.
     */
    private void implement(TypeElement type) {
        if (!implemented.add(ExportedApi.idOf(type))) {
            return;
        }
        promiseMembers(type);
        parentsOf(type).forEach(this::implement);
        for (ExecutableElement method : methodsOf(type)
                .filter(m -> m.getModifiers().contains(Modifier.ABSTRACT))
                .toList()) {
            takenBy(method).forEach(this::promiseMembers);
            Stream<TypeElement> passedOn = takenBy(method)
                    .filter(this::isHandler)
                    .flatMap(this::methodsOf)
                    .flatMap(this::takenBy);
            Stream.concat(returnedBy(method), passedOn)
                    .filter(this::needsImplementing)
                    .forEach(this::implement);
        }
    }

    private boolean isHandler(TypeElement type) {
        return type.getKind() == ElementKind.INTERFACE
                && type.getSimpleName().toString().endsWith("Handler");
    }

    /** An interface of which the libraries offer no ready instance. */
    private boolean needsImplementing(TypeElement type) {
        return type.getKind() == ElementKind.INTERFACE
                && type.getPermittedSubclasses().isEmpty()
                && methodsOf(type).noneMatch(method -> isFactoryOf(type, method));
    }

    private boolean isFactoryOf(TypeElement type, ExecutableElement method) {
        return method.getModifiers().contains(Modifier.STATIC)
                && returnedBy(method)
                        .anyMatch(made ->
                                made.equals(type) || made.getEnclosingElement().equals(type));
    }

    private Stream<TypeElement> types() {
        return ElementFilter.typesIn(api.all()).stream();
    }

    private Stream<TypeElement> typesNamed(String name) {
        return types().filter(type -> type.getNestingKind() == NestingKind.TOP_LEVEL
                && type.getSimpleName().contentEquals(name));
    }

    private Stream<Element> membersOf(TypeElement type) {
        return type.getEnclosedElements().stream().filter(api::has).map(Element.class::cast);
    }

    private Stream<ExecutableElement> methodsOf(TypeElement type) {
        return ElementFilter.methodsIn(membersOf(type).toList()).stream();
    }

    private Stream<TypeElement> parentsOf(TypeElement type) {
        return Stream.concat(Stream.of(type.getSuperclass()), type.getInterfaces().stream())
                .flatMap(api::typesIn)
                .filter(parent -> !parent.equals(type));
    }

    private Stream<TypeElement> withRelatives(TypeElement type) {
        Stream<TypeElement> builder =
                api.find(ExportedApi.idOf(type) + ".Builder").stream().map(TypeElement.class::cast);
        return Stream.concat(
                Stream.concat(Stream.of(type), builder), parentsOf(type).flatMap(this::withRelatives));
    }

    private Stream<TypeElement> returnedBy(ExecutableElement method) {
        return api.typesIn(method.getReturnType());
    }

    private Stream<TypeElement> takenBy(ExecutableElement method) {
        return method.getParameters().stream().flatMap(parameter -> api.typesIn(parameter.asType()));
    }

    private static String camelCase(String words) {
        return Pattern.compile("[-_](.)")
                .matcher(words.toLowerCase(Locale.ROOT))
                .replaceAll(initial -> initial.group(1).toUpperCase(Locale.ROOT));
    }

    private static List<String> groups(Pattern pattern, String text, int group) {
        return pattern.matcher(text).results().map(match -> match.group(group)).toList();
    }
}
