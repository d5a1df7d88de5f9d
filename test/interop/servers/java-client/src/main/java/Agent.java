import io.modelcontextprotocol.client.McpClient;
import io.modelcontextprotocol.client.transport.HttpClientStreamableHttpTransport;
import io.modelcontextprotocol.spec.McpSchema.CallToolRequest;
import io.modelcontextprotocol.spec.McpSchema.TextContent;
import java.time.Duration;
import java.util.Map;

/** The official Java client on a shared gateway. Usage: Agent ORIGIN NAME, with its token in TOKEN. */
public class Agent {
  public static void main(String[] args) {
    var transport = HttpClientStreamableHttpTransport.builder(args[0])
        .httpRequestCustomizer((request, method, uri, body, context) ->
            request.header("Authorization", "Bearer " + System.getenv("TOKEN")))
        .build();
    var patience = Duration.ofMinutes(2);
    var client = McpClient.sync(transport).requestTimeout(patience).initializationTimeout(patience).build();
    System.out.println(client.initialize().protocolVersion());
    System.out.println(String.join(" ", client.listTools().tools().stream().map(tool -> tool.name()).toList()));
    for (var folder : new String[] {"a", "b"}) {
      Map<String, Object> arguments = Map.of("path", folder + "/" + args[1], "content", args[1]);
      var result = client.callTool(new CallToolRequest("files__write_file", arguments));
      System.out.println(((TextContent) result.content().get(0)).text());
    }
    client.closeGracefully();
    System.exit(0);
  }
}
