<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.batonkv</groupId>
    <artifactId>baton</artifactId>
    <version>0.2.0</version>
  </parent>
  <artifactId>baton-transport</artifactId>
  <description>Fabrics, the handshake and RPC.</description>

  <dependencies>
    <dependency>
      <groupId>com.ibm.disni</groupId>
      <artifactId>disni</artifactId>
      <version>2.1</version>
      <exclusions>
        <exclusion>
          <groupId>*</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-api</artifactId>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.bouncycastle</groupId>
      <artifactId>bcpkix-jdk18on</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <executions>
          <execution>
            <id>default-jar</id>
            <configuration>
              <archive>
                <manifest>
                  <addDefaultImplementationEntries>true</addDefaultImplementationEntries>
                </manifest>
                <manifestEntries>
                  <Automatic-Module-Name>io.batonkv.transport</Automatic-Module-Name>
                </manifestEntries>
              </archive>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-antrun-plugin</artifactId>
        <version>3.1.0</version>
        <executions>
          <execution>
            <id>native-library</id>
            <phase>compile</phase>
            <goals>
              <goal>run</goal>
            </goals>
            <configuration>
              <target xmlns:unless="ant:unless">
                <exec executable="sh" osfamily="unix" outputproperty="native.output" resultproperty="native.status">
                  <arg file="${project.basedir}/src/main/c/build.sh"/>
                  <arg file="${java.home}"/>
                  <arg file="${project.build.outputDirectory}/io/batonkv/transport/rdma/linux-${os.arch}/libdisni.so"/>
                </exec>
                <!-- Ant keeps a property's first value, so these two apply only where there is no shell. -->
                <property name="native.status" value="0"/>
                <property name="native.output" value="Building without the rdma fabric: it needs Linux."/>
                <fail message="The native library does not compile:${line.separator}${native.output}">
                  <condition>
                    <not>
                      <equals arg1="${native.status}" arg2="0"/>
                    </not>
                  </condition>
                </fail>
                <echo level="warning" message="${native.output}" unless:blank="${native.output}"/>
              </target>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
