import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** A managed cluster's limits. They go by the topic's name, so that one broker can have all. */
public class ManagedPolicy implements CreateTopicPolicy {
    public void validate(RequestMetadata topic) {
        String size = topic.configs().get("max.message.bytes");
        if (size != null && topic.topic().startsWith("fixed")) {
            throw new PolicyViolationException("max.message.bytes cannot be set.");
        }
        if (size != null && topic.topic().startsWith("capped") && Long.parseLong(size) > 8 << 20) {
            throw new PolicyViolationException("max.message.bytes may be at most 8388608.");
        }
        if (topic.numPartitions() != null && topic.numPartitions() > 100) {
            throw new PolicyViolationException("A topic may have at most 100 partitions.");
        }
    }

    public void configure(Map<String, ?> settings) {}

    public void close() {}
}
