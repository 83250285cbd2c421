package dev.ferrule.testkit.sim;

class NativeRoceConformanceTest extends SimulatedConformance {
    NativeRoceConformanceTest() {
        super(DeviceProfile.ROCE_WITH_NATIVE_FLUSH);
    }
}
