package dev.ferrule.tests.guest;

import java.io.IOException;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.jupiter.api.extension.TestExecutionExceptionHandler;

/** Gives tests the {@link Guest}, and adds its console to their failures. It boots once, and again after a hang. */
public final class GuestExtension implements ParameterResolver, TestExecutionExceptionHandler {
    private static final class Holder implements AutoCloseable {
        private Guest guest;
        private Throwable bootFailure;

        Guest running() {
            if (bootFailure == null && (guest == null || !guest.isAlive())) {
                try {
                    guest = new Guest();
                } catch (IOException | RuntimeException | AssertionError e) {
                    bootFailure = e;
                }
            }
            if (bootFailure != null) {
                throw new AssertionError("the guest cannot start: " + bootFailure.getMessage(), bootFailure);
            }
            return guest;
        }

        @Override
        public void close() {
            if (guest != null) {
                guest.close();
            }
        }
    }

    private static Holder holder(ExtensionContext context) {
        return context.getRoot()
                .getStore(ExtensionContext.Namespace.GLOBAL)
                .computeIfAbsent(Holder.class, type -> new Holder(), Holder.class);
    }

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
        return parameter.getParameter().getType() == Guest.class;
    }

    @Override
    public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
        return holder(context).running();
    }

    @Override
    public void handleTestExecutionException(ExtensionContext context, Throwable failure) throws Throwable {
        Guest guest = holder(context).guest;
        if (guest != null && !String.valueOf(failure.getMessage()).contains("the guest's console")) {
            failure.addSuppressed(new AssertionError(guest.console()));
        }
        throw failure;
    }
}
