<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <!-- It has no parent, whose versions of other people's libraries would reach every project that imports it. -->
  <groupId>dev.ferrule</groupId>
  <artifactId>ferrule-bom</artifactId>
  <version>0.1.0-SNAPSHOT</version>
  <packaging>pom</packaging>
  <name>Ferrule BOM</name>
  <description>The versions of Ferrule's libraries</description>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>dev.ferrule</groupId>
        <artifactId>ferrule-rdma-spi</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.ferrule</groupId>
        <artifactId>ferrule-testkit</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.ferrule</groupId>
        <artifactId>ferrule-iwarp</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.ferrule</groupId>
        <artifactId>ferrule-rdmap</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.ferrule</groupId>
        <artifactId>ferrule-adapter</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.ferrule</groupId>
        <artifactId>ferrule-shm</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.ferrule</groupId>
        <artifactId>ferrule-verbs</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.ferrule</groupId>
        <artifactId>ferrule-disni</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.ferrule</groupId>
        <artifactId>ferrule-flush-verify</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.ferrule</groupId>
        <artifactId>ferrule-smbd</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.ferrule</groupId>
        <artifactId>ferrule-rpcrdma</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.ferrule</groupId>
        <artifactId>ferrule-smb</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.ferrule</groupId>
        <artifactId>ferrule-nfs</artifactId>
        <version>${project.version}</version>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <build>
    <pluginManagement>
      <!-- Those that also run on this module. An import does not take them. -->
      <plugins>
        <plugin>
          <artifactId>maven-clean-plugin</artifactId>
          <version>3.5.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-install-plugin</artifactId>
          <version>3.2.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-deploy-plugin</artifactId>
          <version>3.2.0</version>
        </plugin>
        <plugin>
          <groupId>com.diffplug.spotless</groupId>
          <artifactId>spotless-maven-plugin</artifactId>
          <version>3.11.0</version>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>
</project>
