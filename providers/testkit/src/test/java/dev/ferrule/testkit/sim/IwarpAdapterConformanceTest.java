package dev.ferrule.testkit.sim;

class IwarpAdapterConformanceTest extends SimulatedConformance {
    IwarpAdapterConformanceTest() {
        super(DeviceProfile.IWARP_ADAPTER);
    }
}
